//! Questions about a graph of members, which are known by their positions.

pub(super) struct Order {
    pub leaders: Vec<Vec<usize>>,
    /// Every member, each after its leaders.
    pub sequence: Vec<usize>,
}

impl Order {
    /// The error is a cycle, in which each member follows the next, and the last follows the first.
    pub fn new(leaders: Vec<Vec<usize>>) -> Result<Self, Vec<usize>> {
        let mut followers = vec![Vec::new(); leaders.len()];
        for (member, own) in leaders.iter().enumerate() {
            own.iter().for_each(|&leader| followers[leader].push(member));
        }
        let mut unmet: Vec<usize> = leaders.iter().map(Vec::len).collect();
        let mut sequence: Vec<usize> = (0..leaders.len()).filter(|&member| unmet[member] == 0).collect();
        let mut next = 0;
        while let Some(&member) = sequence.get(next) {
            for &follower in &followers[member] {
                unmet[follower] -= 1;
                sequence.extend((unmet[follower] == 0).then_some(follower));
            }
            next += 1;
        }
        // A member that is left over has a leader that is left over, so a walk along them comes round.
        let (mut walk, mut steps) = (Vec::new(), vec![None; leaders.len()]);
        let mut member = unmet.iter().position(|&count| count > 0);
        while let Some(at) = member {
            if let Some(step) = steps[at].replace(walk.len()) {
                return Err(walk.split_off(step));
            }
            walk.push(at);
            member = leaders[at].iter().copied().find(|&leader| unmet[leader] > 0);
        }
        Ok(Self { leaders, sequence })
    }

    /// For each member, its wave, counted from 1: the most members on a chain that ends with it.
    pub fn waves(&self) -> Vec<usize> {
        let mut waves = vec![0; self.leaders.len()];
        for &member in &self.sequence {
            waves[member] = 1 + self.leaders[member].iter().map(|&leader| waves[leader]).max().unwrap_or(0);
        }
        waves
    }

    /// For each member, the weight of the heaviest chain that starts with it.
    pub fn remaining(&self, weights: &[i64]) -> Vec<i64> {
        let mut remaining = weights.to_vec();
        for &member in self.sequence.iter().rev() {
            for &leader in &self.leaders[member] {
                remaining[leader] = remaining[leader].max(weights[leader] + remaining[member]);
            }
        }
        remaining
    }

    /// The heaviest chain, first member first.
    pub fn critical_path(&self, weights: &[i64]) -> Vec<usize> {
        let (mut ends, mut before) = (vec![0; weights.len()], vec![None; weights.len()]);
        for &member in &self.sequence {
            before[member] = self.leaders[member].iter().copied().max_by_key(|&leader| ends[leader]);
            ends[member] = weights[member] + before[member].map_or(0, |leader| ends[leader]);
        }
        let last = self.sequence.iter().copied().max_by_key(|&member| ends[member]);
        let mut path: Vec<usize> = std::iter::successors(last, |&member| before[member]).collect();
        path.reverse();
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heaviest_ending_at(leaders: &[Vec<usize>], weights: &[i64], member: usize) -> i64 {
        let before = leaders[member].iter().map(|&leader| heaviest_ending_at(leaders, weights, leader));
        weights[member] + before.max().unwrap_or(0)
    }

    #[test]
    fn any_graph_gives_an_order_or_a_true_cycle() {
        let (mut rng, mut cycles) = (fastrand::Rng::with_seed(21), 0);
        for _ in 0..3_000 {
            let count = rng.usize(1..10);
            let leaders: Vec<Vec<usize>> =
                (0..count).map(|_| (0..count).filter(|_| rng.u8(..8) == 0).collect()).collect();
            let weights: Vec<i64> = (0..count).map(|_| rng.i64(1..100)).collect();
            let order = match Order::new(leaders.clone()) {
                Ok(order) => order,
                Err(cycle) => {
                    assert!((0..cycle.len()).all(|at| leaders[cycle[at]].contains(&cycle[(at + 1) % cycle.len()])));
                    cycles += 1;
                    continue;
                }
            };
            let place = |member: usize| order.sequence.iter().position(|&it| it == member).unwrap();
            assert!((0..count).all(|member| leaders[member].iter().all(|&leader| place(leader) < place(member))));

            let heaviest = (0..count).map(|member| heaviest_ending_at(&leaders, &weights, member)).max();
            let path = order.critical_path(&weights);
            assert!(path.windows(2).all(|pair| leaders[pair[1]].contains(&pair[0])));
            assert_eq!(Some(path.iter().map(|&member| weights[member]).sum()), heaviest);
            assert_eq!(order.remaining(&weights).into_iter().max(), heaviest);
            assert_eq!(order.waves().into_iter().max(), Some(order.critical_path(&vec![1; count]).len()));
        }
        assert!((500..2_500).contains(&cycles), "{cycles}");
    }
}

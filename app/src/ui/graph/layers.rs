//! Sorts the nodes of a graph into layers, so that edges run forwards.

/// The nodes of each layer, in an order that keeps them near their dependencies.
pub fn layers(count: usize, edges: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let (mut dependents, mut dependencies) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for &(from, to) in edges {
        dependents[from].push(to);
        dependencies[to].push(from);
    }
    let mut depths: Vec<Option<usize>> = vec![None; count];
    let mut layers: Vec<Vec<usize>> = Vec::new();
    for node in dependencies_first(&dependents) {
        // A dependency that has no depth yet closes a cycle.
        let depth = dependencies[node].iter().filter_map(|&from| depths[from]).max().map_or(0, |depth| depth + 1);
        depths[node] = Some(depth);
        layers.resize(layers.len().max(depth + 1), Vec::new());
        layers[depth].push(node);
    }
    let mut rows: Vec<Option<usize>> = vec![None; count];
    for layer in &mut layers {
        layer.sort_by_cached_key(|&node| {
            let above: Vec<usize> = dependencies[node].iter().filter_map(|&from| rows[from]).collect();
            (above.iter().sum::<usize>() * 100 / above.len().max(1), node)
        });
        for (row, &node) in layer.iter().enumerate() {
            rows[node] = Some(row);
        }
    }
    layers
}

/// A depth-first search with a stack of its own, since a chain can be thousands long.
fn dependencies_first(dependents: &[Vec<usize>]) -> Vec<usize> {
    let (mut seen, mut order) = (vec![false; dependents.len()], Vec::new());
    for start in 0..dependents.len() {
        if std::mem::replace(&mut seen[start], true) {
            continue;
        }
        let mut stack = vec![(start, dependents[start].iter())];
        while let Some((node, rest)) = stack.last_mut() {
            match rest.find(|&&next| !seen[next]) {
                Some(&next) => {
                    seen[next] = true;
                    stack.push((next, dependents[next].iter()));
                }
                None => {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
    }
    order.reverse();
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_comes_after_its_deepest_dependency() {
        assert_eq!(layers(5, &[(3, 1), (1, 0), (3, 0), (4, 2)]), [vec![3, 4], vec![1, 2], vec![0]]);
    }

    #[test]
    fn a_cycle_is_cut_and_every_node_is_placed_once() {
        assert_eq!(layers(4, &[(0, 1), (1, 2), (2, 0), (2, 3), (3, 3)]), [[0], [1], [2], [3]]);
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let edges: Vec<_> = (1..100_000).map(|node| (node - 1, node)).collect();
        assert_eq!(layers(100_000, &edges).len(), 100_000);
    }
}

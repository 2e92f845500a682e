use crate::Routes;

pub fn router() -> Routes {
    Routes::new()
}

//! Files that ship in the binary. The stylesheet, `/assets/style.css`, is not among them: the root package joins it.

/// A file served at `/assets/{path}`.
#[derive(Clone, Copy, Debug)]
pub struct Asset {
    pub path: &'static str,
    pub content_type: &'static str,
    pub bytes: &'static [u8],
}

macro_rules! asset {
    ($path:literal, $content_type:expr) => {
        Asset { path: $path, content_type: $content_type, bytes: include_bytes!(concat!("../assets/", $path)) }
    };
}

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

/// Every asset. Pages add `?v=` to scripts and the icon; the stylesheet names fonts without it.
pub const ALL: &[Asset] = &[
    asset!("controls.js", JAVASCRIPT),
    asset!("countdown.js", JAVASCRIPT),
    asset!("live.js", JAVASCRIPT),
    asset!("shortcuts.js", JAVASCRIPT),
    asset!("favicon.svg", "image/svg+xml"),
    asset!("fonts/plex-sans-400.woff2", "font/woff2"),
    asset!("fonts/plex-sans-600.woff2", "font/woff2"),
    asset!("fonts/plex-mono-400.woff2", "font/woff2"),
    asset!("fonts/OFL.txt", "text/plain; charset=utf-8"),
];

/// The asset at `/assets/{path}`.
pub fn find(path: &str) -> Option<&'static Asset> {
    ALL.iter().find(|asset| asset.path == path)
}

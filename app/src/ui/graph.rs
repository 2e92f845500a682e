//! A dependency graph, drawn as SVG.

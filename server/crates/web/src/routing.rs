//! The route table. The server answers only what is in it, so a test that walks the table has seen everything.

use std::{any::Any, collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{DefaultBodyLimit, MatchedPath, Request, State},
    handler::Handler,
    http::{Method, StatusCode},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{self, MethodRouter},
};
use lockhouse_domain::{Error, ErrorKind, text::quoted};
use tower_http::{catch_panic::CatchPanicLayer, timeout::RequestBodyTimeoutLayer};
use utoipa::openapi::OpenApi;

use crate::{ApiError, App, auth, error::reword_rejection, observe::observe};

const DEFAULT_BODY_LIMIT: usize = 1 << 20;
const LONGEST_PAUSE_IN_A_BODY: Duration = Duration::from_secs(30);

/// How a route learns who is calling.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Door {
    /// A session; without one, the way leads to the sign-in page.
    Page,
    /// A page that needs no session. Its forms still need a CSRF token.
    PublicPage,
    /// An API token.
    Api,
    /// A run's token.
    Backend,
    /// Another system's signature or token, which the handler checks.
    Hook,
    /// Nothing.
    Open,
}

#[derive(Debug, Clone)]
pub struct Route {
    pub method: Method,
    /// A template, such as `/runs/{id}`.
    pub path: String,
    pub door: Door,
    form_limit: usize,
}

#[derive(Default)]
#[must_use]
pub struct Routes {
    router: Router<App>,
    table: Vec<Route>,
}

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident: $method:ident $handle:ident $door:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: 'static>(self, path: &str, handler: impl Handler<T, App>) -> Self {
            self.add(Method::$method, path, Door::$door, DEFAULT_BODY_LIMIT, routing::$handle(handler))
        }
    )*};
}

impl Routes {
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the operations that `document` describes. Any other route of `router` cannot be reached.
    pub fn documented(router: impl Into<Router<App>>, document: &OpenApi) -> Self {
        let mut table = Vec::new();
        for (path, item) in &document.paths.paths {
            let operations = [
                (Method::GET, &item.get),
                (Method::POST, &item.post),
                (Method::PUT, &item.put),
                (Method::PATCH, &item.patch),
                (Method::DELETE, &item.delete),
            ];
            for (method, _) in operations.into_iter().filter(|(_, operation)| operation.is_some()) {
                table.push(Route { method, path: path.clone(), door: Door::Api, form_limit: 0 });
            }
        }
        Self { router: router.into(), table }
    }

    methods! {
        get: GET get Api;
        post: POST post Api;
        put: PUT put Api;
        patch: PATCH patch Api;
        delete: DELETE delete Api;
        /// A page, download or stream for someone who is signed in.
        page: GET get Page;
        /// A form of such a page.
        form: POST post Page;
    }

    /// A form that may carry a file.
    pub fn upload<T: 'static>(self, path: &str, max_bytes: usize, handler: impl Handler<T, App>) -> Self {
        self.add(Method::POST, path, Door::Page, max_bytes, routing::post(handler))
    }

    /// Methods that HTTP itself does not define, all with one handler.
    pub fn other_methods<T: 'static>(mut self, methods: &[&str], path: &str, handler: impl Handler<T, App>) -> Self {
        let route = |method| Route { method, path: path.to_owned(), door: Door::Api, form_limit: 0 };
        self.table.extend(methods.iter().filter_map(|name| name.parse().ok()).map(route));
        Self { router: self.router.route(path, routing::any(handler)), ..self }
    }

    /// Wraps the handlers of the routes added so far.
    pub fn around<F: Future<Output = Response> + Send + 'static>(self, wrap: fn(Request, Next) -> F) -> Self {
        Self { router: self.router.route_layer(from_fn(wrap)), ..self }
    }

    fn add(mut self, method: Method, path: &str, door: Door, form_limit: usize, handle: MethodRouter<App>) -> Self {
        self.table.push(Route { method, path: path.to_owned(), door, form_limit });
        Self { router: self.router.route(path, handle), ..self }
    }

    /// Sets the door of the routes added so far.
    pub fn behind(mut self, door: Door) -> Self {
        self.table.iter_mut().for_each(|route| route.door = door);
        self
    }

    /// Sets the largest body that the extractors of the routes added so far will read.
    pub fn body_limit(self, bytes: usize) -> Self {
        Self { router: self.router.layer(DefaultBodyLimit::max(bytes)), ..self }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.table.extend(other.table);
        Self { router: self.router.merge(other.router), ..self }
    }

    pub(crate) fn into_table(self) -> Vec<Route> {
        self.table
    }

    pub(crate) fn into_router(self, app: &App) -> Router {
        let has_pages = self.table.iter().any(|route| route.door == Door::Page);
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for route in self.table {
            by_path.entry(route.path.clone()).or_default().push(route);
        }
        let gate = Arc::new(Gate { app: app.clone(), by_path, has_pages });
        self.router
            .fallback(async || StatusCode::NOT_FOUND)
            .layer(CatchPanicLayer::custom(panicked))
            .layer(DefaultBodyLimit::max(DEFAULT_BODY_LIMIT))
            .layer(from_fn_with_state(gate, admit))
            .layer(auth::session_layer(app))
            .layer(RequestBodyTimeoutLayer::new(LONGEST_PAUSE_IN_A_BODY))
            .layer(from_fn_with_state(app.clone(), observe))
            .with_state(app.clone())
    }
}

struct Gate {
    app: App,
    by_path: HashMap<String, Vec<Route>>,
    has_pages: bool,
}

async fn admit(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let matched = request.extensions().get::<MatchedPath>().and_then(|path| gate.by_path.get(path.as_str()));
    let routes = matched.map_or(&[][..], Vec::as_slice);
    let method = if request.method() == Method::HEAD { &Method::GET } else { request.method() };
    let Some(route) = routes.iter().find(|route| route.method == method) else {
        let refusal = no_such_route(&request, routes);
        let path = request.uri().path();
        let is_for_programs =
            !gate.has_pages || path == "/api" || ["/api/", "/tfstate/"].iter().any(|start| path.starts_with(start));
        return if is_for_programs { refusal } else { auth::as_page(&gate.app, request, refusal).await };
    };
    match route.door {
        Door::Page | Door::PublicPage => auth::enter(&gate.app, route.door, route.form_limit, request, next).await,
        Door::Api | Door::Backend | Door::Hook | Door::Open => reword_rejection(next.run(request).await).await,
    }
}

fn no_such_route(request: &Request, at_this_path: &[Route]) -> Response {
    let path = quoted(request.uri().path());
    // An engine takes 404 for an empty state, and would plan to create everything again.
    if at_this_path.is_empty() && request.uri().path().starts_with("/tfstate/") {
        return ApiError(Error::invalid("address", format!("{path} is not /tfstate/WORKSPACE"))).into_response();
    }
    if at_this_path.is_empty() {
        return ApiError(Error::not_found(format_args!("the address {path}"))).into_response();
    }
    let allowed: Vec<_> = at_this_path.iter().map(|route| route.method.as_str()).collect();
    let message = format!("{path} takes {}, not {}", allowed.join(" or "), quoted(request.method().as_str()));
    (StatusCode::METHOD_NOT_ALLOWED, ApiError(Error::new(ErrorKind::Invalid, message))).into_response()
}

fn panicked(_: Box<dyn Any + Send>) -> Response {
    ApiError(Error::internal("the handler panicked")).into_response()
}

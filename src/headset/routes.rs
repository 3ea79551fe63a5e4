//! What is served where. Everything under `/v1` passes the access rules; the page's own files hold no secret.

use std::sync::Arc;

use axum::extract::{Path, Request, State, WebSocketUpgrade};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use tokio::sync::{Semaphore, watch};
use tokio::task::spawn_blocking;

use super::access::{Access, Denial, parameter};
use super::hub::Hub;
use super::messages::MAX_COMMAND_BYTES;
use super::{Role, client};
use crate::formats::{Report, ReportFormat};

/// For each role, so that viewers can't crowd out the wearer.
const MAX_CLIENTS: usize = 32;
pub(super) const NOT_FOUND: Denial = (StatusCode::NOT_FOUND, "There is nothing here.");

pub(super) const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// A page's `frame-ancestors` overrides the last.
const SAFETY_HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

/// Each file's path and contents.
pub(super) type Files = &'static [(&'static str, &'static str)];

/// Embeds files from the `page` folder beside the caller.
macro_rules! page_files {
    ($($name:literal),* $(,)?) => { &[$((concat!("/", $name), include_str!(concat!("page/", $name)))),*] };
}
pub(super) use page_files;

pub(super) const PAGE_FILES: Files = page_files![
    "index.html",
    "style.css",
    "icon.svg",
    "main.js",
    "link.js",
    "wire.js",
    "state.js",
    "dom.js",
    "panel.js",
    "sheets.js",
    "dialogs.js",
    "scene.js",
    "paint.js",
    "labels.js",
    "maths.js",
    "camera-view.js",
    "glasses-view.js",
    "eye.js",
    "xr-view.js",
    "xr-align.js",
    "xr-quads.js",
    "xr-panel.js",
];

#[derive(Clone)]
struct Shared {
    /// Commissioning has one only during a trial.
    hub: watch::Receiver<Option<Arc<Hub>>>,
    /// Indexed by [`Role`].
    client_places: [Arc<Semaphore>; 2],
}

impl Shared {
    fn hub(&self) -> Result<Arc<Hub>, Denial> {
        self.hub.borrow().clone().ok_or(NOT_FOUND)
    }
}

/// What `docs/protocol.md` describes.
pub(super) fn job_api(hub: watch::Receiver<Option<Arc<Hub>>>) -> Router {
    let client_places = Role::ALL.map(|_| Arc::new(Semaphore::new(MAX_CLIENTS)));
    Router::new()
        .route("/role", get(|Extension(role): Extension<Role>| async move { serde_json::json!(role).to_string() }))
        .route("/stream", get(stream))
        .route("/pictures/{procedure}/{picture}", get(picture))
        .route("/jobs/{number}/{file}", get(report))
        .with_state(Shared { hub, client_places })
}

pub(super) fn page(files: Files, policy: &'static str) -> Router {
    Router::new().fallback(get(move |uri| page_file(uri, files, policy)))
}

pub(super) fn site(api: Router, pages: Router, access: Arc<Access>) -> Router {
    let guarded = api.layer(middleware::from_fn_with_state(access, guard));
    pages.nest("/v1", guarded).layer(middleware::map_response(add_safety_headers))
}

async fn guard(State(access): State<Arc<Access>>, mut request: Request, next: Next) -> Result<Response, Denial> {
    let role = access.admit(request.headers(), request.uri())?;
    request.extensions_mut().insert(role);
    Ok(next.run(request).await)
}

async fn add_safety_headers(mut response: Response) -> Response {
    for (name, value) in SAFETY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn page_file(uri: Uri, files: Files, policy: &'static str) -> Result<impl IntoResponse, Denial> {
    let path = if uri.path() == "/" { "/index.html" } else { uri.path() };
    let (_, contents) = files.iter().find(|(name, _)| *name == path).ok_or(NOT_FOUND)?;
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, policy)], *contents))
}

async fn stream(
    State(shared): State<Shared>,
    Extension(role): Extension<Role>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Denial> {
    let place = Arc::clone(&shared.client_places[role as usize]).try_acquire_owned();
    let place = place.map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "Too many clients are connected."))?;
    let (hub, wants_pictures) = (shared.hub()?, parameter(&uri, "pictures") == Some("1"));
    let upgrade = upgrade
        .read_buffer_size(MAX_COMMAND_BYTES)
        .max_frame_size(MAX_COMMAND_BYTES)
        .max_message_size(MAX_COMMAND_BYTES);
    Ok(upgrade.on_upgrade(move |socket| async move {
        client::serve(socket, hub, role, wants_pictures).await;
        drop(place);
    }))
}

async fn picture(
    State(shared): State<Shared>,
    Path((procedure, picture)): Path<(usize, usize)>,
) -> Result<impl IntoResponse, Denial> {
    let hub = shared.hub()?;
    let jpeg = hub.catalogue.procedures.get(procedure).and_then(|(_, procedure)| procedure.pictures.get(picture));
    Ok(([(header::CONTENT_TYPE, "image/jpeg")], jpeg.ok_or(NOT_FOUND)?.clone()))
}

async fn report(
    State(shared): State<Shared>,
    Extension(role): Extension<Role>,
    Path((number, file)): Path<(u32, String)>,
) -> Result<impl IntoResponse, Denial> {
    if role != Role::Wearer {
        return Err((StatusCode::FORBIDDEN, "A viewer sees only the job under way."));
    }
    let format = ReportFormat::of(file.as_ref()).ok_or(NOT_FOUND)?;
    let kind = match format {
        ReportFormat::Html => "text/html; charset=utf-8",
        ReportFormat::Json => "application/json",
        ReportFormat::Csv => "text/csv; charset=utf-8",
    };
    let hub = shared.hub()?;
    let bytes = spawn_blocking(move || {
        let report = Report::load(&hub.desk().store, number);
        report.ok().map(|report| report.to_bytes(format))
    });
    Ok(([(header::CONTENT_TYPE, kind)], bytes.await.ok().flatten().ok_or(NOT_FOUND)?))
}

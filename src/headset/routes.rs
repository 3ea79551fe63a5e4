//! What is served where. Everything under `/v1` passes the access rules; the page's own files hold no secret.

use std::sync::Arc;

use axum::extract::{Path, Request, State, WebSocketUpgrade};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::access::{Access, Denial, parameter};
use super::hub::Hub;
use super::messages::MAX_COMMAND_BYTES;
use super::{Role, client};
use crate::formats::{Report, ReportFormat};

/// For each role, so that viewers can't crowd out the wearer.
const MAX_CLIENTS: usize = 32;
const NOT_FOUND: Denial = (StatusCode::NOT_FOUND, "There is nothing here.");

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                           connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const SAFETY_HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

macro_rules! page_files {
    ($($name:literal),* $(,)?) => { &[$((concat!("/", $name), include_str!(concat!("page/", $name)))),*] };
}

const PAGE_FILES: &[(&str, &str)] = page_files![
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
    hub: Arc<Hub>,
    /// Indexed by [`Role`].
    client_places: [Arc<Semaphore>; 2],
}

pub(super) fn router(hub: Arc<Hub>, access: Arc<Access>) -> Router {
    let client_places = Role::ALL.map(|_| Arc::new(Semaphore::new(MAX_CLIENTS)));
    let guarded = Router::new()
        .route("/role", get(|Extension(role): Extension<Role>| async move { serde_json::json!(role).to_string() }))
        .route("/stream", get(stream))
        .route("/pictures/{procedure}/{picture}", get(picture))
        .route("/jobs/{number}/{file}", get(report))
        .layer(middleware::from_fn_with_state(access, guard))
        .with_state(Shared { hub, client_places });
    Router::new().nest("/v1", guarded).fallback(get(page_file)).layer(middleware::map_response(add_safety_headers))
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

async fn page_file(uri: Uri) -> Result<impl IntoResponse, Denial> {
    let path = if uri.path() == "/" { "/index.html" } else { uri.path() };
    let (_, contents) = PAGE_FILES.iter().find(|(name, _)| *name == path).ok_or(NOT_FOUND)?;
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, PAGE_POLICY)], *contents))
}

async fn stream(
    State(shared): State<Shared>,
    Extension(role): Extension<Role>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Denial> {
    let place = Arc::clone(&shared.client_places[role as usize]).try_acquire_owned();
    let place = place.map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "Too many clients are connected."))?;
    let wants_pictures = parameter(&uri, "pictures") == Some("1");
    let upgrade = upgrade
        .read_buffer_size(MAX_COMMAND_BYTES)
        .max_frame_size(MAX_COMMAND_BYTES)
        .max_message_size(MAX_COMMAND_BYTES);
    Ok(upgrade.on_upgrade(move |socket| async move {
        client::serve(socket, shared.hub, role, wants_pictures).await;
        drop(place);
    }))
}

async fn picture(
    State(shared): State<Shared>,
    Path((procedure, picture)): Path<(usize, usize)>,
) -> Result<impl IntoResponse, Denial> {
    let jpeg =
        shared.hub.catalogue.procedures.get(procedure).and_then(|(_, procedure)| procedure.pictures.get(picture));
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
    let bytes = spawn_blocking(move || {
        let report = Report::load(&shared.hub.desk().store, number);
        report.ok().map(|report| report.to_bytes(format))
    });
    Ok(([(header::CONTENT_TYPE, kind)], bytes.await.ok().flatten().ok_or(NOT_FOUND)?))
}

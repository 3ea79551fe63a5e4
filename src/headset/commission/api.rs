//! What is served where. The headset's page is under `/page/`, for trials and for the modules that both share.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::commands::Command;
use super::studio::Studio;
use super::takes::take;
use super::uploads::{Failure, Upload};
use super::{Refusal, views};
use crate::formats;
use crate::headset::Role;
use crate::headset::access::Denial;
use crate::headset::routes::{self, Files, page_files};

/// How long a request for news is held when there is none.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// The headset's, but that one page may frame the other.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

const FILES: Files = page_files![
    "index.html",
    "style.css",
    "main.js",
    "api.js",
    "store.js",
    "ui.js",
    "viewer.js",
    "marks.js",
    "gestures.js",
    "timeline.js",
    "space.js",
    "tools.js",
    "scan.js",
    "label.js",
    "layout.js",
    "train.js",
    "drafts.js",
    "procedure.js",
    "export.js",
];

type Shared = State<Arc<Studio>>;

pub(super) fn pages() -> Router {
    routes::page(FILES, POLICY).nest_service("/page", routes::page(routes::PAGE_FILES, POLICY))
}

pub(super) fn api(studio: &Arc<Studio>) -> Router {
    let own = Router::new()
        .route("/state/{revision}", get(state))
        .route("/commands", post(command))
        .route("/uploads/{upload}/{name}", post(upload))
        .route("/export", post(|State(studio): Shared| work(studio, |studio| Ok(studio.export()?))))
        .route(
            "/film",
            get(|State(studio): Shared| {
                work(studio, |studio| {
                    Ok(jpeg(studio.desk().film.as_ref().map(|film| film.jpeg.clone()).unwrap_or_default()))
                })
            }),
        )
        .route("/pictures/{index}", get(step_picture))
        .route("/takes/{take}/frames/{frame}/picture", get(frame_picture))
        .route("/takes/{take}/frames/{frame}/marks", get(marks))
        .route("/takes/{take}/space", get(space))
        .route("/takes/{take}/labels/{format}", get(labels))
        .with_state(Arc::clone(studio));
    routes::job_api(studio.hub.subscribe()).nest("/commission", own).layer(middleware::from_fn(bar_viewers))
}

async fn bar_viewers(Extension(role): Extension<Role>, request: Request, next: Next) -> Result<Response, Denial> {
    match role {
        Role::Wearer => Ok(next.run(request).await),
        Role::Viewer => Err((StatusCode::FORBIDDEN, "A viewer's link doesn't open commissioning.")),
    }
}

/// Everything may wait for the desk or the disk, so nothing runs on the server's own thread.
async fn work<Answer: IntoResponse + Send + 'static>(
    studio: Arc<Studio>,
    work: impl FnOnce(&Arc<Studio>) -> Result<Answer, Failure> + Send + 'static,
) -> Response {
    match spawn_blocking(move || work(&studio)).await {
        Ok(Ok(answer)) => answer.into_response(),
        Ok(Err(Failure::Refused(Refusal(text)))) => (StatusCode::UNPROCESSABLE_ENTITY, text).into_response(),
        Ok(Err(Failure::TooLarge(Refusal(text)))) => (StatusCode::PAYLOAD_TOO_LARGE, text).into_response(),
        Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "partsight failed; its terminal says where").into_response(),
    }
}

fn as_json(value: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}

fn jpeg(bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "image/jpeg")], bytes).into_response()
}

fn with_state(studio: &Studio, outcome: Value) -> Response {
    as_json(&json!({"outcome": outcome, "state": views::state(studio)}))
}

/// Answers once the state is not the one that the page has.
async fn state(State(studio): Shared, Path(known): Path<u64>) -> Response {
    let mut revisions = studio.revision.subscribe();
    timeout(LONGEST_WAIT, async { drop(revisions.wait_for(|&revision| revision != known).await) }).await.ok();
    work(studio, |studio| Ok(as_json(&views::state(studio)))).await
}

/// The extractor refuses a body over 2 MB.
async fn command(State(studio): Shared, body: Bytes) -> Response {
    work(studio, move |studio| Ok(with_state(studio, serde_json::from_slice::<Command>(&body)?.obey(studio)?))).await
}

async fn upload(State(studio): Shared, Path((upload, name)): Path<(String, String)>, body: Body) -> Response {
    work(studio, move |studio| {
        Ok(with_state(studio, serde_json::from_str::<Upload>(&upload)?.receive(studio, &name, body)?))
    })
    .await
}

async fn step_picture(State(studio): Shared, Path(index): Path<usize>) -> Response {
    work(studio, move |studio| {
        let key = *studio.desk().project.pictures.get(index).ok_or("there is no such picture")?;
        Ok(jpeg(studio.folder.kept(key)?))
    })
    .await
}

async fn frame_picture(State(studio): Shared, Path((id, frame)): Path<(u64, usize)>) -> Response {
    work(studio, move |studio| {
        let footage = studio.desk().footage(id)?;
        Ok(jpeg(footage.frames()?.jpeg(frame)?))
    })
    .await
}

async fn marks(State(studio): Shared, Path((id, frame)): Path<(u64, usize)>) -> Response {
    work(studio, move |studio| Ok(as_json(&views::marks(&mut studio.desk(), id, frame)?))).await
}

async fn space(State(studio): Shared, Path(id): Path<u64>) -> Response {
    work(studio, move |studio| {
        let survey = studio.desk().footage(id)?.survey()?;
        Ok(as_json(&views::space(&survey)))
    })
    .await
}

async fn labels(State(studio): Shared, Path((id, format)): Path<(u64, String)>) -> Response {
    work(studio, move |studio| {
        let survey = studio.desk().footage(id)?.survey()?;
        let labelling = Arc::clone(&take(&studio.desk().project, id)?.labelling);
        match format.as_str() {
            "coco" => Ok(formats::labels_as_coco(&labelling.export(&survey))),
            "yolo" => Ok(formats::labels_as_yolo(&labelling.export(&survey))?),
            _ => Err("labels are given as coco or yolo".into()),
        }
    })
    .await
}

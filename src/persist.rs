//! Saved models: versioned JSON that is checked on load and replaced atomically on save.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::{self, MAX_MODEL_BYTES};
use crate::{Error, Result};

const FORMAT: &str = "saturating-splines";
const VERSION: u32 = 1;
const SIZE: &str = "the size of the saved model in bytes";

/// A model that can be saved.
pub(crate) trait Saved: Serialize + DeserializeOwned {
    /// The `kind` of its files.
    const KIND: &'static str;

    /// Checks all that prediction and reports rely on, and says what is wrong.
    fn validate(&self) -> Result<(), String>;
}

#[derive(Serialize, Deserialize)]
struct Envelope<M> {
    format: String,
    version: u32,
    kind: String,
    model: M,
}

pub(crate) fn to_json<M: Saved>(model: &M) -> Result<String> {
    let envelope =
        Envelope { format: FORMAT.into(), version: VERSION, kind: M::KIND.into(), model };
    let json = serde_json::to_string(&envelope).map_err(invalid)?;
    // JSON has no infinity, so what can be written cannot always be read. Find that out now.
    from_json::<M>(&json)?;
    Ok(json)
}

pub(crate) fn from_json<M: Saved>(json: &str) -> Result<M> {
    let kind = kind_of(json)?;
    if kind != M::KIND {
        return Err(invalid(format!("its kind is `{kind}`, expected `{}`", M::KIND)));
    }
    let Envelope::<M> { model, .. } = serde_json::from_str(json).map_err(invalid)?;
    model.validate().map_err(invalid)?;
    Ok(model)
}

/// Reads the header alone, so that a newer file is refused for its version and not its fields.
fn kind_of(json: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Header {
        format: String,
        version: u32,
        kind: String,
    }
    limits::check(SIZE, json.len(), MAX_MODEL_BYTES)?;
    let Header { format, version, kind } = serde_json::from_str(json).map_err(invalid)?;
    if format != FORMAT {
        return Err(invalid(format!("its format is `{format}`, expected `{FORMAT}`")));
    }
    if version != VERSION {
        return Err(Error::ModelVersion { found: version, supported: VERSION });
    }
    Ok(kind)
}

/// The `kind` of a saved model, such as `"gam"`, for programs that load any of them.
///
/// # Errors
/// [`Error::Io`], [`Error::TooLarge`], [`Error::InvalidModel`] or [`Error::ModelVersion`] if the
/// file cannot be read as a saved model.
pub fn saved_kind(path: impl AsRef<Path>) -> Result<String> {
    kind_of(&read(path.as_ref())?)
}

pub(crate) fn load<M: Saved>(path: &Path) -> Result<M> {
    from_json(&read(path)?)
}

pub(crate) fn save<M: Saved>(model: &M, path: &Path) -> Result<()> {
    replace(path, to_json(model)?.as_bytes()).map_err(io_error(path))
}

fn read(path: &Path) -> Result<String> {
    let file = File::open(path).map_err(io_error(path))?;
    let size = file.metadata().map_err(io_error(path))?.len();
    limits::check(SIZE, usize::try_from(size).unwrap_or(usize::MAX), MAX_MODEL_BYTES)?;
    // A pipe reports no size.
    io::read_to_string(file.take(MAX_MODEL_BYTES as u64 + 1)).map_err(io_error(path))
}

/// Writes a temporary file beside `path` and renames it, so that no reader sees half a model.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // Write through a symbolic link, not over it.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Temporary files are private by default; a model gets the permissions of any new file.
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(&path) {
        if !old.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

fn invalid(reason: impl ToString) -> Error {
    Error::InvalidModel { reason: reason.to_string() }
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Io { path: path.to_owned(), cause }
}

//! Running an example in a folder of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::Mutex;

pub(crate) struct Folder(tempfile::TempDir);

fn executable(example: &str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let build = || escargot::CargoBuild::new().example(example).current_release().run().unwrap();
    BUILT.lock().unwrap().entry(example.to_owned()).or_insert_with(|| build().path().into()).clone()
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn output<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Output {
        let mut words = words.into_iter();
        let program = executable(words.next().unwrap());
        Command::new(program).args(words).current_dir(&self.0).output().unwrap()
    }

    /// The standard output and error of a command that must succeed. Spaces separate its words.
    pub(crate) fn run(&self, command: &str) -> (String, String) {
        texts(self.output(command.split(' ')), true)
    }

    /// The JSON object that a command prints under `--json`.
    pub(crate) fn json(&self, command: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{command} --json")).0).unwrap()
    }

    /// The message of a command that must fail, and print nothing else.
    pub(crate) fn refusal(&self, command: &str) -> String {
        let (out, error) = texts(self.output(command.split(' ')), false);
        assert!(
            out.is_empty() && error.to_lowercase().contains("error: "),
            "{command}: {out}{error}"
        );
        error
    }

    /// The texts in an SVG file.
    pub(crate) fn svg_texts(&self, name: &str) -> Vec<String> {
        svg_texts(&std::fs::read_to_string(self.path(name)).unwrap())
    }
}

pub(crate) fn texts(output: Output, success: bool) -> (String, String) {
    let [out, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.success(), success, "{out}{error}");
    (out, error)
}

pub(crate) fn svg_texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap().trim().to_owned()).collect()
}

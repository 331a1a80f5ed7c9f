use inferprof_profile::Format;
use inferprof_profile::units::date;
use inferprof_query::inventory::{self, Inventory, Item};
use inferprof_report::units::{bytes, counted};
use serde_json::{Value, json};

use super::tool::Tool;
use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};
use crate::reply::{PAGE, Reply};

pub const TOOL: Tool = Tool {
    name: "list",
    description: "What is there to read? Lists the recorded runs, traces and line timings in the server's folders, the \
        latest first. To read the traces of several ranks as one run, give the other tools their folder.",
    groups: &[&[FOLDER, PAGE]],
    answer,
};

const FOLDER: Parameter = Parameter::new(
    "folder",
    Kind::Text,
    "Only this folder and those below it. Hidden folders, links to folders and tools' caches are searched only if they are named here.",
);

fn answer(arguments: &Arguments) -> Result<Reply, Error> {
    let mut folders = arguments.paths(&FOLDER)?;
    if folders.is_empty() {
        folders = arguments.folders.paths().to_vec();
    }
    let inventory = inventory::answer(&folders)?;
    Ok(Reply::of_text(&inventory.warnings, &text(&inventory)))
}

fn text(inventory: &Inventory) -> String {
    let mut lines = Vec::new();
    if let Some(first) = inventory.unsearched.first() {
        lines.push(format!(
            "There are too many files to look at them all. To search one of the {} left, such as {}, name it as \"folder\".",
            counted(inventory.unsearched.len(), "folder", "folders"),
            json!(first.to_string_lossy()),
        ));
    }
    if inventory.items.is_empty() {
        lines.push("No recording, trace or line timings were found. To record a program, run: inferprof run -- COMMAND".into());
    }
    lines.extend(
        inventory
            .items
            .iter()
            .map(|item| describe(item).to_string()),
    );
    lines.join("\n") + "\n"
}

/// Each item is a line of JSON, so that a path with any characters can be passed back as it stands.
fn describe(item: &Item) -> Value {
    let mut line = json!({"path": item.path.to_string_lossy()});
    if item.run.format == Format::Recording {
        line["run"] = item.run.id.as_str().into();
    }
    if let Some(label) = &item.run.label {
        line["label"] = label.as_str().into();
    }
    line["format"] = json!(item.run.format);
    line["size"] = bytes(item.bytes).into();
    if let Some(time) = item.time {
        line["time"] = date(time).into();
    }
    line
}

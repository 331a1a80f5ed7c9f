//! What a tool takes. One description gives both the schema that a client sees and the check of what it sends.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Texts,
    /// `true` stands for a flag without a value.
    TextsOrAll,
    Choice(&'static [&'static str]),
    Switch,
    Count,
    Number,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub is_required: bool,
    help: &'static str,
}

impl Parameter {
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self {
            name,
            kind,
            is_required: false,
            help,
        }
    }

    pub const fn required(self) -> Self {
        Self {
            is_required: true,
            ..self
        }
    }
}

impl Kind {
    fn schema(self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Self::TextsOrAll => json!({"anyOf": [Self::Switch.schema(), Self::Texts.schema()]}),
            Self::Choice(choices) => json!({"type": "string", "enum": choices}),
            Self::Switch => json!({"type": "boolean"}),
            Self::Count => json!({"type": "integer", "minimum": 0}),
            Self::Number => json!({"type": "number", "minimum": 0}),
        }
    }

    /// Says what is expected, unless `value` is that. A number will do for a text, such as a rank, and one text will do
    /// for a list.
    pub fn check(self, value: &Value) -> Result<(), String> {
        let is_text = |value: &Value| value.is_string() || value.is_number();
        let (fits, expected) = match self {
            Self::Text => (is_text(value), "a string".into()),
            Self::Texts => (
                value
                    .as_array()
                    .map_or(is_text(value), |items| items.iter().all(is_text)),
                "a list of strings".into(),
            ),
            Self::TextsOrAll => (
                value.is_boolean() || *value != json!([]) && Self::Texts.check(value).is_ok(),
                "true, or a list of at least one string".into(),
            ),
            Self::Choice(choices) => (
                value.as_str().is_some_and(|text| choices.contains(&text)),
                format!("one of {}", choices.join(", ")),
            ),
            Self::Switch => (value.is_boolean(), "true or false".into()),
            Self::Count => (value.is_u64(), "a whole number, and not below 0".into()),
            Self::Number => (
                value.as_f64() >= Some(0.0),
                "a number, and not below 0".into(),
            ),
        };
        if fits {
            return Ok(());
        }
        Err(format!("expected {expected}"))
    }
}

/// Returns the JSON Schema of an object that holds the arguments for `parameters`.
pub fn schema(parameters: &[Parameter]) -> Map<String, Value> {
    let mut properties = Map::new();
    for parameter in parameters {
        let mut property = parameter.kind.schema();
        property["description"] = parameter.help.into();
        properties.insert(parameter.name.into(), property);
    }
    let required = parameters.iter().filter(|parameter| parameter.is_required);
    Map::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
        (
            "required".into(),
            required.map(|parameter| parameter.name).collect(),
        ),
        ("additionalProperties".into(), false.into()),
    ])
}

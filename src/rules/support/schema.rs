//! Compares objects and kustomizations with their shapes.

use std::cell::LazyCell;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::is_literal;
use super::readers::{read_only_by_flux_at_the_top, read_only_by_plugins, runs_kustomize_4};
use super::shapes::SHAPES;
use crate::engine::flux::GROUP_SUFFIX;
use crate::kube::kustomize::is_kustomization;
use crate::kube::scope::TUNNEL_GROUP;
use crate::model::{Applied, Form, Model};
use crate::yaml::{Node, Place, Type};

enum Shape {
    Named(&'static str),
    OneOf(Vec<&'static str>),
    List(Box<Shape>),
    Values(Box<Shape>),
    Fields(Vec<Field>),
}

struct Field {
    name: &'static str,
    required: bool,
    shape: Shape,
}

fn word(text: &mut &'static str) -> &'static str {
    let (word, rest) = text.split_at(
        text.find(|c: char| !c.is_alphanumeric())
            .unwrap_or(text.len()),
    );
    *text = rest;
    word
}

fn eat(text: &mut &'static str, mark: char) -> bool {
    text.strip_prefix(mark).map(|rest| *text = rest).is_some()
}

fn read(text: &mut &'static str) -> Shape {
    let shape = if eat(text, '[') {
        Shape::List(Box::new(read(text)))
    } else if eat(text, '<') {
        Shape::Values(Box::new(read(text)))
    } else if eat(text, '(') {
        Shape::OneOf(
            std::iter::successors(Some(word(text)), |_| eat(text, '|').then(|| word(text)))
                .collect(),
        )
    } else if eat(text, '{') {
        let mut fields = Vec::new();
        while fields.is_empty() || eat(text, ' ') {
            let (name, required) = (word(text), eat(text, '!'));
            fields.push(Field {
                name,
                required,
                shape: if eat(text, ':') {
                    read(text)
                } else {
                    Shape::Named("string")
                },
            });
        }
        Shape::Fields(fields)
    } else {
        return Shape::Named(word(text));
    };
    *text = text.get(1..).unwrap_or_default();
    shape
}

static NAMED: LazyLock<HashMap<&str, Shape>> = LazyLock::new(|| {
    SHAPES
        .iter()
        .map(|(name, notation)| (*name, read(&mut { *notation })))
        .collect()
});

pub enum Departure {
    Invalid {
        at: Place,
        message: String,
        help: String,
        /// The reader that this repository uses lets it pass.
        is_tolerated: bool,
    },
    Unknown {
        at: Place,
        message: String,
        help: String,
        fails_the_build: bool,
    },
}

struct Walk<'a, 'r> {
    subject: &'a dyn Fn() -> String,
    trail: Vec<&'a str>,
    in_kustomization: bool,
    /// Flux reads the kustomization at the top of a path leniently, and writes it again for kustomize.
    /// That turns a number into a string, and drops an unknown field.
    is_rewritten_by_flux: bool,
    /// The wrong type that is being reported is one that the reader lets pass.
    is_tolerated: bool,
    /// kustomize has read it, which makes `no` and `on` strings.
    words_are_strings: bool,
    /// An older API version may have had fields that the present one lacks.
    is_current: bool,
    report: &'r mut dyn FnMut(Departure),
}

fn is_duration(text: &str) -> bool {
    let mut units = text
        .split(|c: char| c.is_ascii_digit() || c == '.')
        .filter(|unit| !unit.is_empty());
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.ends_with(char::is_alphabetic)
        && units.all(|unit| matches!(unit, "ms" | "s" | "m" | "h"))
}

impl<'a> Walk<'a, '_> {
    fn invalid(&mut self, at: Place, problem: impl std::fmt::Display, help: impl Into<String>) {
        let field = if self.trail.is_empty() {
            String::new()
        } else {
            format!("`{}` of ", self.trail.join("."))
        };
        (self.report)(Departure::Invalid {
            at,
            message: format!("{field}{} {problem}", (self.subject)()),
            help: help.into(),
            is_tolerated: std::mem::take(&mut self.is_tolerated),
        });
    }

    fn expect(&mut self, node: &Node, fits: bool, wanted: &str) -> bool {
        if !fits {
            self.is_tolerated =
                self.is_rewritten_by_flux && wanted == "a string" && node.is_scalar();
            let help = if wanted == "a string" && node.is_scalar() {
                format!("quote it: \"{}\"", node.text())
            } else {
                format!("write {wanted}")
            };
            self.invalid(
                node.at,
                format_args!("is {}, not {wanted}", node.type_of().noun()),
                help,
            );
        }
        fits
    }

    fn child(&mut self, key: &'a str, node: &'a Node, shape: &Shape) {
        self.trail.push(key);
        self.check(node, shape);
        self.trail.pop();
    }

    fn check(&mut self, node: &'a Node, shape: &Shape) {
        let found = node.type_of();
        if found == Type::Null || found == Type::String && !is_literal(node.text()) {
            return;
        }
        match shape {
            Shape::Named(name) => self.check_named(node, found, name),
            Shape::OneOf(words) if !words.contains(&node.text()) => {
                self.invalid(
                    node.at,
                    format_args!("cannot be `{}`", node.text()),
                    format!("choose from {}", words.join(", ")),
                );
            }
            Shape::List(inner) if self.expect(node, node.is_list(), "a list") => {
                node.items().iter().for_each(|item| self.check(item, inner))
            }
            Shape::Values(inner) if self.expect(node, node.is_map(), "a map") => {
                node.entries()
                    .iter()
                    .for_each(|(key, value)| self.child(key.text(), value, inner));
            }
            Shape::Fields(fields) if self.expect(node, node.is_map(), "a map") => {
                self.check_fields(node, fields)
            }
            _ => {}
        }
    }

    fn check_named(&mut self, node: &'a Node, found: Type, name: &str) {
        let (fits, wanted) = match name {
            "string" => (
                found == Type::String || found == Type::BoolWord && self.words_are_strings,
                "a string",
            ),
            "bool" => (matches!(found, Type::Bool | Type::BoolWord), "a boolean"),
            "int" => (found == Type::Int, "a whole number"),
            "map" => (found == Type::Map, "a map"),
            "duration" if !is_duration(node.text()) => {
                return self.invalid(
                    node.at,
                    "is not a duration",
                    "use the units ms, s, m and h, such as 10m or 24h",
                );
            }
            _ => {
                return NAMED
                    .get(name)
                    .into_iter()
                    .for_each(|shape| self.check(node, shape));
            }
        };
        self.expect(node, fits, wanted);
    }

    fn check_fields(&mut self, node: &'a Node, fields: &[Field]) {
        for (key, value) in node.entries() {
            let name = key.text();
            match fields.iter().find(|field| {
                field.name == name || self.in_kustomization && field.name.eq_ignore_ascii_case(name)
            }) {
                Some(field) => self.child(name, value, &field.shape),
                None if self.is_current && is_literal(name) => {
                    let help = crate::text::suggest(
                        name,
                        fields.iter().map(|field| field.name),
                        "remove it, or check its indentation",
                    );
                    let message = format!(
                        "{} has no field `{}`",
                        (self.subject)(),
                        [&self.trail[..], &[name]].concat().join(".")
                    );
                    (self.report)(Departure::Unknown {
                        at: key.at,
                        message,
                        help,
                        fails_the_build: self.in_kustomization && !self.is_rewritten_by_flux,
                    });
                }
                None => {}
            }
        }
        for field in fields
            .iter()
            .filter(|field| field.required && node[field.name].is_null())
        {
            let at = node
                .entries()
                .first()
                .map_or(node.at, |(key, _)| key.at.or(node.at));
            self.invalid(at, format_args!("lacks `{}`", field.name), "add it");
        }
    }
}

fn check_object(applied: &Applied, report: &mut dyn FnMut(Departure)) {
    let (group, kind) = (applied.group(), applied.kind());
    let is_ours = group == TUNNEL_GROUP
        || group == crate::engine::argo::GROUP
        || group.ends_with(GROUP_SUFFIX);
    let Some((name, shape)) = NAMED
        .get_key_value(kind)
        .filter(|_| is_ours && !applied.source.rewritten)
    else {
        return;
    };
    let subject = || format!("{kind} {}", applied.name());
    let is_current = !applied.version().contains("beta");
    let words_are_strings = matches!(applied.source.form, Form::Kustomize | Form::Scan);
    let mut walk = Walk {
        subject: &subject,
        trail: Vec::new(),
        in_kustomization: false,
        is_rewritten_by_flux: false,
        is_tolerated: false,
        words_are_strings,
        is_current,
        report,
    };
    if kind == "TunnelBinding" {
        return walk.check(&applied.node, shape);
    }
    let required = [
        ("apiVersion", "string"),
        ("kind", "string"),
        ("metadata", "metadata"),
        ("spec", *name),
    ];
    let optional = ["status", "operation", "sops"].map(|name| Field {
        name,
        required: false,
        shape: Shape::Named("any"),
    });
    let required = required.map(|(name, shape)| Field {
        name,
        required: true,
        shape: Shape::Named(shape),
    });
    walk.check_fields(
        &applied.node,
        &required.into_iter().chain(optional).collect::<Vec<_>>(),
    );
}

pub fn each_departure(model: &Model, mut report: impl FnMut(Departure)) {
    model
        .applied()
        .for_each(|applied| check_object(&applied, &mut report));
    let lenient = read_only_by_flux_at_the_top(model);
    let for_plugins = read_only_by_plugins(model);
    let runs_kustomize_4 = LazyCell::new(|| runs_kustomize_4(model));
    for file in model
        .snapshot
        .files()
        .filter(|file| model.is_reached(file.id) && is_kustomization(&file.path))
    {
        let subject = || "the kustomization".to_owned();
        let mut walk = Walk {
            subject: &subject,
            trail: Vec::new(),
            in_kustomization: true,
            is_rewritten_by_flux: lenient.contains(&file.id),
            is_tolerated: false,
            words_are_strings: false,
            is_current: true,
            report: &mut report,
        };
        let mut document = file.document().clone();
        let (paths, entries): (Vec<Node>, Vec<Node>) = document["patches"]
            .items()
            .iter()
            .cloned()
            .partition(|entry| entry.str().is_some());
        if !paths.is_empty() && (for_plugins.contains(&file.id) || *runs_kustomize_4) {
            document.set(&["patches"], Node::list(entries));
            walk.is_tolerated = true;
            walk.invalid(
                paths[0].at,
                "lists a bare path under `patches`, which kustomize 5 refuses",
                "write `- path: FILE` before you upgrade",
            );
        }
        walk.check(&document, &Shape::Named("kustomization"));
    }
}

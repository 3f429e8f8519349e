//! Translates calls of Nomad's HCL functions.

use std::ops::Range;

use hcl_edit::expr::{Expression, FuncCall, TraversalOperator};

use super::{Purpose, Translator, templates::concatenation};
use crate::{
    code::{Code, Level, Notes},
    types::Ty,
};

/// The types of the parameters, the Nix for a call, and the type of its result given that of the first argument.
type Signature = (Vec<Ty>, &'static str, fn(&Ty) -> Ty);

fn signature(name: &str, count: usize) -> Option<Signature> {
    use Ty::{Any, Int, Number, Str};
    let text = |template| -> Signature { (vec![Str], template, |_| Str) };
    Some(match (name, count) {
        ("upper", 1) => text("lib.toUpper #0"),
        ("lower", 1) => text("lib.toLower #0"),
        ("trimspace", 1) => text("lib.trim #0"),
        ("chomp", 1) => text(r#"lib.head (builtins.split "[\r\n]+$" #0)"#),
        ("basename", 1) => text("baseNameOf #0"),
        ("dirname", 1) => text("dirOf #0"),
        ("md5", 1) => text(r#"builtins.hashString "md5" #0"#),
        ("sha1", 1) => text(r#"builtins.hashString "sha1" #0"#),
        ("sha256", 1) => text(r#"builtins.hashString "sha256" #0"#),
        ("sha512", 1) => text(r#"builtins.hashString "sha512" #0"#),
        ("base64encode", 1) => text("base64encode (onlyAscii #0)"),
        ("urlencode", 1) => {
            text(r#"builtins.replaceStrings [ "%20" ] [ "+" ] (lib.escapeURL (onlyAscii #0))"#)
        }
        ("trimprefix", 2) => (vec![Str, Str], "lib.removePrefix #1 #0", |_| Str),
        ("trimsuffix", 2) => (vec![Str, Str], "lib.removeSuffix #1 #0", |_| Str),
        ("replace", 3) => (vec![Str, Str, Str], "builtins.replaceStrings [ #1 ] [ #2 ] #0", |_| Str),
        ("strlen", 1) => (vec![Str], "lib.stringLength (onlyAscii #0)", |_| Int),
        ("substr", 3) => (vec![Str, Int, Int], "lib.substring #1 #2 (onlyAscii #0)", |_| Str),
        ("indent", 2) => (
            vec![Int, Str],
            r#"builtins.replaceStrings [ "\n" ] [ ("\n" + lib.strings.replicate #0 " ") ] #1"#,
            |_| Str,
        ),
        ("split", 2) => (vec![Str, Str], "lib.splitString #0 #1", |_| Str.list()),
        ("join", 2) => (vec![Str, Str.list()], "lib.concatStringsSep #0 #1", |_| Str),
        ("jsonencode", 1) => (vec![Any], "jsonencode #0", |_| Str),
        ("jsondecode", 1) => (vec![Str], "builtins.fromJSON #0", |_| Any),
        ("floor", 1) => (vec![Number], "builtins.floor #0", |_| Int),
        ("ceil", 1) => (vec![Number], "builtins.ceil #0", |_| Int),
        ("abs", 1) => (vec![Number], "(n: lib.max n (-n)) #0", Ty::clone),
        ("keys", 1) => (vec![Any], "lib.attrNames #0", |_| Str.list()),
        ("values", 1) => (vec![Any], "lib.attrValues #0", |map| map.element().list()),
        ("contains", 2) => (vec![Any, Any], "lib.elem #1 #0", |_| Ty::Bool),
        ("element", 2) => {
            (vec![Any, Int], "(list: n: lib.elemAt list (lib.mod n (lib.length list))) #0 #1", Ty::element)
        }
        ("distinct", 1) => (vec![Any], "lib.unique #0", Ty::clone),
        ("compact", 1) => (vec![Str.list()], r#"lib.subtractLists [ "" null ] #0"#, |_| Str.list()),
        ("sort", 1) => (vec![Str.list()], "builtins.sort builtins.lessThan #0", |_| Str.list()),
        ("slice", 3) => (vec![Any, Int, Int], "lib.drop #1 (lib.take #2 #0)", Ty::clone),
        ("flatten", 1) => (vec![Any], "lib.flatten #0", flattened),
        ("range", 1) => (vec![Int], "lib.genList lib.id #0", |_| Int.list()),
        ("range", 2) => (
            vec![Int, Int],
            "(a: b: if a <= b then lib.range a (b - 1) else lib.reverseList (lib.range (b + 1) a)) #0 #1",
            |_| Int.list(),
        ),
        ("zipmap", 2) => (
            vec![Str.list(), Any],
            "lib.listToAttrs (lib.reverseList (lib.zipListsWith lib.nameValuePair #0 #1))",
            |_| Any.map(),
        ),
        _ => return None,
    })
}

fn flattened(ty: &Ty) -> Ty {
    match ty {
        Ty::List(inner) | Ty::Set(inner) => flattened(inner),
        _ => ty.clone().list(),
    }
}

impl<'s> Translator<'s> {
    pub(super) fn function(&mut self, call: &'s FuncCall, at: Range<usize>) -> Code {
        let name = call.name.name.as_str();
        let arguments: Vec<_> = call.args.iter().collect();
        if call.args.expand_final() || call.name.is_namespaced() {
            return self.hole(at, format!("this form of call cannot be translated; write `{name}(a, b)`"));
        }
        if let ("split", [Expression::String(separator), text]) = (name, &arguments[..])
            && separator.is_empty()
        {
            let text = self.expression(text, &Ty::Str);
            return self.call("lib.stringToCharacters (onlyAscii #0)", &[&text], Ty::Str.list());
        }
        if let Some((parameters, template, result)) = signature(name, arguments.len()) {
            let codes: Vec<_> =
                arguments.iter().zip(&parameters).map(|(it, ty)| self.expression(it, ty)).collect();
            return self.call(template, &codes.iter().collect::<Vec<_>>(), result(&codes[0].ty));
        }
        match (name, &arguments[..]) {
            ("file" | "fileexists", [_]) if self.target.purpose == Purpose::Import => {
                self.hole(at, "the importer copies the job away from its files")
            }
            ("file", [path]) => self.of_file("builtins.readFile #0", path, Ty::Str),
            ("fileexists", [path]) => self.of_file("builtins.pathExists #0", path, Ty::Bool),
            ("format", [format, values @ ..]) => self.format(format, values, at),
            ("try", [attempt, fallback]) if self.is_selection(attempt) => self.attempt(attempt, fallback, at),
            ("length", [collection]) => {
                let items = self.expression(collection, &Ty::Any);
                let template = match items.ty {
                    Ty::List(_) | Ty::Set(_) => "lib.length #0",
                    Ty::Map(_) | Ty::Object(_) => "lib.length (lib.attrNames #0)",
                    _ => "lib.length (mapEntries (_: lib.id) #0)",
                };
                self.call(template, &[&items], Ty::Int)
            }
            ("lookup", [map, key, default]) => {
                let (map, key) = (self.expression(map, &Ty::Any), self.expression(key, &Ty::Str));
                let default = self.expression(default, &Ty::Any);
                let text = format!("{}.{} or {}", map.atom(), key.key(), default.atom());
                Code::new(text, Level::Call, Ty::common([&map.ty.element(), &default.ty]))
            }
            ("concat" | "merge" | "min" | "max" | "coalesce" | "coalescelist", [_, ..]) => {
                self.variadic(name, &arguments)
            }
            _ => {
                let count = arguments.len();
                let call = format!("`{name}` with {count} argument{}", if count == 1 { "" } else { "s" });
                self.hole(
                    at,
                    format!("{call} has no equivalent in Nix; write its result, or pass that in a variable"),
                )
            }
        }
    }

    fn variadic(&mut self, name: &str, arguments: &[&'s Expression]) -> Code {
        let wanted = if matches!(name, "min" | "max") { Ty::Number } else { Ty::Any };
        let codes: Vec<_> = arguments.iter().map(|argument| self.expression(argument, &wanted)).collect();
        let template = match name {
            "concat" => return Code::chain(codes, "++", Level::Concatenation),
            "merge" => return Code::chain(codes, "//", Level::Update),
            "min" => "lib.head (builtins.sort builtins.lessThan #0)",
            "max" => "lib.last (builtins.sort builtins.lessThan #0)",
            "coalesce" => "lib.head (lib.remove null #0)",
            _ => "lib.head (lib.subtractLists [ [ ] null ] #0)",
        };
        if let ("min" | "max", [a, b]) = (name, &codes[..]) {
            return self.call(&format!("lib.{name} #0 #1"), &[a, b], Ty::common([&a.ty, &b.ty]));
        }
        let list =
            Code::list(&codes.into_iter().map(|code| (Notes::default(), code)).collect::<Vec<_>>(), "");
        self.call(template, &[&list], list.ty.element())
    }

    fn of_file(&mut self, template: &str, path: &'s Expression, ty: Ty) -> Code {
        let path = self.expression(path, &Ty::Str);
        let is_plain = |name: &str| {
            !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-' | '+'))
        };
        let path = match path
            .as_str()
            .filter(|path| path.strip_prefix('/').unwrap_or(path).split('/').all(is_plain))
        {
            Some(path) if ["/", "./", "../"].iter().any(|start| path.starts_with(start)) => {
                Code::new(path, Level::Atom, Ty::Any)
            }
            Some(path) => Code::new(format!("./{path}"), Level::Atom, Ty::Any),
            None => self.call("asPath #0", &[&path], Ty::Any),
        };
        self.call(template, &[&path], ty)
    }

    fn format(&mut self, format: &'s Expression, values: &[&'s Expression], at: Range<usize>) -> Code {
        const LIMITS: &str =
            "`format` is translated only for a literal string with one `%s`, `%d` or `%v` for each value";
        let format = self.expression(format, &Ty::Str);
        let Some(mut rest) = format.as_str() else { return self.hole(at, LIMITS) };
        let (mut parts, mut values) = (Vec::new(), values.iter());
        while let Some((text, verb)) = rest.split_once('%') {
            parts.push(Code::literal(text));
            parts.push(match verb.chars().next() {
                Some('%') => Code::literal("%"),
                Some('s' | 'd' | 'v') if values.len() > 0 => {
                    values.next().map_or_else(super::hole, |value| self.expression(value, &Ty::Str))
                }
                _ => return self.hole(at, LIMITS),
            });
            rest = &verb[1..];
        }
        parts.push(Code::literal(rest));
        if values.len() > 0 { self.hole(at, LIMITS) } else { concatenation(parts, false) }
    }

    /// Whether it only selects attributes from something that the file defines.
    fn is_selection(&self, expr: &Expression) -> bool {
        expr.as_traversal().is_some_and(|traversal| {
            traversal.expr.is_variable()
                && !self.is_left_to_nomad(expr)
                && traversal.operators.iter().all(|step| {
                    matches!(step.value(), TraversalOperator::GetAttr(_) | TraversalOperator::Index(_))
                })
        })
    }

    /// `try(a.b, c)` is `a.b or c`.
    fn attempt(&mut self, attempt: &'s Expression, fallback: &'s Expression, at: Range<usize>) -> Code {
        let (selection, fallback) = (self.expression(attempt, &Ty::Any), self.expression(fallback, &Ty::Any));
        if selection.level != Level::Atom || selection.text.starts_with('(') {
            return self
                .hole(at, "`try` is translated only for attributes, and not for the elements of a list");
        }
        if !selection.text.contains('.') {
            return selection;
        }
        let ty = Ty::common([&selection.ty, &fallback.ty]);
        Code::new(format!("{} or {}", selection.text, fallback.atom()), Level::Call, ty)
    }
}

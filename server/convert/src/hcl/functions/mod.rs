//! Translates calls of Nomad's HCL functions.

mod attempts;
mod files;
mod format;
mod patterns;
mod signatures;

use std::ops::Range;

use hcl_edit::expr::{Expression, FuncCall};
use serde_json::Value as Json;

use self::signatures::{Nix, Signature};
use super::{Translator, span, suggestion};
use crate::{
    code::{Code, Level, Notes},
    computed,
    types::Ty,
};

/// Every function of Nomad 1.11.
const NAMES: &str = "abs abspath base64decode base64encode basename bcrypt can ceil chomp chunklist cidrhost \
    cidrnetmask cidrsubnet cidrsubnets coalesce coalescelist compact concat contains convert csvdecode dirname \
    distinct element file filebase64 fileexists fileset flatten floor format formatdate formatlist indent index join \
    jsondecode jsonencode keys length log lookup lower max md5 merge min parseint pathexpand pow range regex_replace \
    replace reverse rsadecrypt setintersection setproduct setunion sha1 sha256 sha512 signum slice sort split strlen \
    strrev substr timeadd title trim trimprefix trimspace trimsuffix try upper urlencode uuidv4 uuidv5 values \
    yamldecode yamlencode zipmap";

/// How many arguments a `list...` may stand for, where a function needs them one by one.
const MOST_EXPANDED: usize = 100;

enum Argument<'s> {
    Written(&'s Expression),
    Translated(Code, Range<usize>),
}

impl<'s> Translator<'s> {
    pub(super) fn function(&mut self, call: &'s FuncCall, at: Range<usize>) -> Code {
        let name = call.name.name.as_str();
        if call.name.is_namespaced() || !NAMES.split(' ').any(|known| known == name) {
            let hint = suggestion(name, NAMES.split(' '));
            return self.hole(at, format!("Nomad has no function `{name}`{hint}"));
        }
        let mut written: Vec<_> = call.args.iter().collect();
        let expanded = written.pop_if(|_| call.args.expand_final());
        let mut arguments: Vec<_> = written.into_iter().map(Argument::Written).collect();
        if let Some(list) = expanded {
            if let Some(element) = variadic_parameter(name) {
                let mut lists =
                    vec![self.gathered(&arguments, &element), self.expression(list, &element.list())];
                lists.drain(..usize::from(arguments.is_empty()));
                return self.of_all(name, &Code::chain(lists, "++", Level::Concatenation));
            }
            let Some(rest) = self.one_by_one(list) else {
                return self.hole(
                    at,
                    format!(
                        "`...` needs a constant list of up to {MOST_EXPANDED} here; write out the arguments"
                    ),
                );
            };
            arguments.extend(rest);
        }
        self.named_function(name, arguments, at)
    }

    fn named_function(&mut self, name: &str, mut arguments: Vec<Argument<'s>>, at: Range<usize>) -> Code {
        if name == "cidrsubnets" && !arguments.is_empty() {
            let lengths = self.gathered(&arguments.split_off(1), &Ty::Int);
            arguments.push(Argument::Translated(lengths, at.clone()));
        }
        if let Some(signature) = signatures::of(name, arguments.len()) {
            return self.by_signature(name, &signature, &arguments, at);
        }
        match (name, &arguments[..]) {
            ("file" | "filebase64" | "fileexists", [path]) => self.of_file(name, path, at),
            ("fileset", [folder, pattern]) => self.fileset(folder, pattern, at),
            ("abspath" | "pathexpand", [path]) => self.machine_path(name, path, at),
            ("format", [layout, values @ ..]) => self.format(layout, values, at),
            ("formatlist", [layout, values @ ..]) => self.formatlist(layout, values, at),
            ("regex_replace", [text, pattern, replacement]) => {
                self.regex_replace([text, pattern, replacement], at)
            }
            ("try", [attempts @ .., last]) => self.first_success(attempts, last),
            ("can", [attempt]) => self.can(attempt, at),
            ("convert", [value, Argument::Written(ty)]) => {
                let is_list = ty.as_func_call().is_some_and(|ty| ty.name.name.as_str() == "list");
                let ty = self.declared_type(ty);
                match self.argument(value, &ty) {
                    items if is_list && items.ty.element() == Ty::Any => {
                        self.call("asOneType #0", &[&items], ty)
                    }
                    code => code,
                }
            }
            ("index", [collection, key]) => {
                let (collection, key) = (self.argument(collection, &Ty::Any), self.argument(key, &Ty::Any));
                self.index(&collection, key, &at)
            }
            ("length", [collection]) => {
                let items = self.argument(collection, &Ty::Any);
                let template = match items.ty {
                    Ty::List(_) | Ty::Set(_) => "lib.length #0",
                    Ty::Map(_) | Ty::Object(_) => "lib.length (lib.attrNames #0)",
                    _ => "lib.length (mapEntries (_: lib.id) #0)",
                };
                self.call(template, &[&items], Ty::Int)
            }
            ("lookup", [map, key, default]) => {
                let (map, key) = (self.argument(map, &Ty::Any), self.argument(key, &Ty::Str));
                let default = self.argument(default, &Ty::Any);
                let text = format!("{}.{} or {}", map.atom(), key.key(), default.atom());
                Code::new(text, Level::Call, Ty::common([&map.ty.element(), &default.ty]))
            }
            ("join", [separator, lists @ ..]) if !lists.is_empty() => {
                let (separator, lists) =
                    (self.argument(separator, &Ty::Str), self.arguments_as(lists, &Ty::Str.list()));
                let items = Code::chain(lists, "++", Level::Concatenation);
                self.call("lib.concatStringsSep #0 #1", &[&separator, &items], Ty::Str)
            }
            ("concat", [_, ..]) => {
                let list = Code::chain(self.arguments_as(&arguments, &Ty::Any), "++", Level::Concatenation);
                let ty = list.ty.element().list();
                list.typed(ty)
            }
            ("merge", _) => {
                let mut maps = self.arguments_as(&arguments, &Ty::Any);
                maps.retain(|map| map.ty != Ty::Null);
                if maps.is_empty() {
                    return self.of_all(name, &list_of(maps));
                }
                let plain = Code::chain(maps.clone(), "//", Level::Update);
                // Any of them may be null.
                let exact = self.of_all(name, &list_of(maps));
                if self.outcome(&plain).fails() { exact } else { plain }
            }
            ("min" | "max", [a, b]) => {
                let (a, b) = (self.argument(a, &Ty::Number), self.argument(b, &Ty::Number));
                self.call(&format!("lib.{name} #0 #1"), &[&a, &b], Ty::common([&a.ty, &b.ty]))
            }
            ("setproduct", [_, _, ..]) => {
                let factors = self.arguments_as(&arguments, &Ty::Any);
                // One set among them makes the product a set.
                let inner = Ty::common(&factors.iter().map(|it| it.ty.element()).collect::<Vec<_>>());
                let has_set = factors.iter().any(|factor| matches!(factor.ty, Ty::Set(_)));
                let element = if has_set { Ty::Set(Box::new(inner)) } else { inner.list() };
                self.of_all(name, &list_of(factors).typed(element.list()))
            }
            ("uuidv4" | "bcrypt", _) => self.hole(
                at,
                format!("`{name}` gives another result each time; write one, or pass it in a variable"),
            ),
            ("rsadecrypt", _) => self.hole(
                at,
                "Nix cannot decrypt, and its store is no place for a secret; read it in a `template`",
            ),
            _ => match variadic_parameter(name).filter(|_| !arguments.is_empty()) {
                Some(element) => {
                    let list = self.gathered(&arguments, &element);
                    self.of_all(name, &list)
                }
                None => {
                    let count = arguments.len();
                    self.hole(
                        at,
                        format!(
                            "`{name}` does not take {count} argument{}",
                            if count == 1 { "" } else { "s" }
                        ),
                    )
                }
            },
        }
    }

    fn by_signature(
        &mut self,
        name: &str,
        signature: &Signature,
        arguments: &[Argument<'s>],
        at: Range<usize>,
    ) -> Code {
        let Signature { parameters, nix, result } = signature;
        let mut codes: Vec<_> =
            arguments.iter().zip(parameters).map(|(it, ty)| self.argument(it, ty)).collect();
        let ty = match name {
            "range" if codes.iter().all(|code| code.ty == Ty::Int) => Ty::Int.list(),
            _ => result(&codes[0].ty),
        };
        let nix = match (name, &codes[..]) {
            ("split", [separator, _]) if self.constant(separator).is_some_and(|it| it == "") => {
                Nix::Either("lib.stringToCharacters #1", "utf8Characters #1")
            }
            ("substr", [_, offset, _]) if self.constant(offset).is_some_and(|it| it.is_u64()) => {
                Nix::Ascii("lib.substring #1 #2 #0")
            }
            _ => *nix,
        };
        let fill = |this: &mut Self, template, codes: &[Code]| {
            this.call(template, &codes.iter().collect::<Vec<_>>(), ty.clone())
        };
        let template = match nix {
            Nix::Exact(template) => return fill(self, template, &codes),
            Nix::Either(plain, exact) => {
                let (plain, exact) = (fill(self, plain, &codes), fill(self, exact, &codes));
                return self.plainest(plain, exact);
            }
            Nix::Ascii(template) | Nix::Usual(template) => Some(template),
            Nix::Computed => None,
        };
        let constants: Option<Vec<Json>> = codes.iter().map(|code| self.evaluated(code)).collect();
        match (constants.as_ref().and_then(|constants| computed::call(name, constants)), template) {
            (Some(result), _) => {
                let code = template.map(|template| fill(self, template, &codes));
                self.exactly(code, &result, at)
            }
            (None, Some(template)) => {
                if matches!(nix, Nix::Ascii(_)) && !self.evaluated(&codes[0]).is_some_and(|it| is_ascii(&it))
                {
                    codes[0] = self.call("onlyAscii #0", &[&codes[0]], Ty::Str);
                }
                fill(self, template, &codes)
            }
            (None, None) if constants.is_some() => {
                self.invalid(at, format!("`{name}` fails for these arguments"))
            }
            (None, None) => self.needs_constants(name, at),
        }
    }

    /// A function of any number of arguments, which are in `list`.
    fn of_all(&mut self, name: &str, list: &Code) -> Code {
        let (element, inner) = (list.ty.element(), list.ty.element().element());
        let (template, ty) = match name {
            "concat" => ("lib.concatLists #0", inner.list()),
            "merge" => ("lib.foldl' lib.mergeAttrs { } (lib.remove null #0)", inner.map()),
            "min" => ("lib.head (builtins.sort builtins.lessThan #0)", element),
            "max" => ("lib.last (builtins.sort builtins.lessThan #0)", element),
            "coalesce" if element == Ty::Any => ("lib.head (asOneType (lib.remove null #0))", element),
            "coalesce" => ("lib.head (lib.remove null #0)", element),
            "coalescelist" => ("lib.head (lib.subtractLists [ [ ] null ] #0)", element),
            "setunion" => ("asSet (lib.concatLists #0)", Ty::Set(Box::new(inner))),
            "setintersection" => ("setintersection #0", Ty::Set(Box::new(inner))),
            _ if matches!(element, Ty::Set(_)) => ("asSet (setproduct #0)", Ty::Set(Box::new(inner.list()))),
            _ => ("setproduct #0", inner.list().list()),
        };
        self.call(template, &[list], ty)
    }

    fn needs_constants(&mut self, name: &str, at: Range<usize>) -> Code {
        let reason = "has no equivalent in Nix, and its arguments are not constants";
        self.hole(at, format!("this `{name}` {reason}; write its result, or pass that in a variable"))
    }

    fn argument(&mut self, argument: &Argument<'s>, wanted: &Ty) -> Code {
        match argument {
            Argument::Written(expr) => self.expression(expr, wanted),
            Argument::Translated(code, at) => self.convert(code.clone(), wanted, at.clone()),
        }
    }

    fn arguments_as(&mut self, arguments: &[Argument<'s>], wanted: &Ty) -> Vec<Code> {
        arguments.iter().map(|argument| self.argument(argument, wanted)).collect()
    }

    fn gathered(&mut self, arguments: &[Argument<'s>], element: &Ty) -> Code {
        list_of(self.arguments_as(arguments, element))
    }

    /// The arguments that `list...` stands for.
    fn one_by_one(&mut self, list: &'s Expression) -> Option<Vec<Argument<'s>>> {
        if let Expression::Array(items) = list {
            return Some(items.iter().map(Argument::Written).collect());
        }
        let code = self.expression(list, &Ty::Any);
        let length = self.call("lib.length #0", &[&code], Ty::Int);
        let length = self.evaluated(&length)?.as_u64().filter(|&length| length <= MOST_EXPANDED as u64)?;
        let item = |index| {
            let item = self.call("lib.elemAt #0 #1", &[&code, &Code::literal(index)], code.ty.element());
            Argument::Translated(item, span(list))
        };
        Some((0..length).map(item).collect())
    }
}

/// The type of each argument, if the function takes any number of one kind.
fn variadic_parameter(name: &str) -> Option<Ty> {
    match name {
        "min" | "max" => Some(Ty::Number),
        "concat" | "merge" | "coalesce" | "coalescelist" | "setunion" | "setintersection" | "setproduct" => {
            Some(Ty::Any)
        }
        _ => None,
    }
}

fn list_of(items: Vec<Code>) -> Code {
    Code::list(&items.into_iter().map(|code| (Notes::default(), code)).collect::<Vec<_>>(), "")
}

fn is_ascii(value: &Json) -> bool {
    value.as_str().is_some_and(str::is_ascii)
}

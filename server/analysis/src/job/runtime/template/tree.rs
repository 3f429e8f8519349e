//! The syntax tree of a template. Ranges are offsets in its text.

use std::ops::Range;

use super::{
    Piece,
    lexer::{Kind, Token},
    literal,
};

#[derive(Default)]
pub(super) struct Tree<'t> {
    pub(super) body: Vec<Node<'t>>,
    /// The bodies of `define` and `block`, by their names.
    pub(super) definitions: Vec<(String, Vec<Node<'t>>)>,
    /// Whether there is unknown text, which may open blocks, close them and declare variables.
    pub(super) is_unsure: bool,
}

pub(super) enum Node<'t> {
    /// Without the white space that trim markers remove.
    Text(Range<usize>),
    Action(Pipeline<'t>),
    Block(Block<'t>),
    /// `template`, or the call that a `block` makes.
    Invoke {
        name: Token<'t>,
        argument: Option<Pipeline<'t>>,
    },
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockKind {
    If,
    With,
    Range,
}

pub(super) struct Block<'t> {
    pub(super) kind: BlockKind,
    /// The first branch, then one for each `else if` or `else with`.
    pub(super) branches: Vec<(Pipeline<'t>, Vec<Node<'t>>)>,
    pub(super) otherwise: Option<Vec<Node<'t>>>,
    /// The variables that an `=` anywhere inside gives a new value.
    pub(super) assigned: Vec<&'t str>,
}

pub(super) struct Pipeline<'t> {
    /// The variables before a `:=` or an `=`.
    pub(super) targets: Vec<Token<'t>>,
    pub(super) declares: bool,
    pub(super) commands: Vec<Command<'t>>,
    /// Of the commands.
    pub(super) range: Range<usize>,
}

impl Pipeline<'_> {
    pub(super) fn is_dot(&self) -> bool {
        matches!(&self.commands[..], [Command { head: Operand { term: Term::Dot, fields, .. }, .. }] if fields.is_empty())
    }

    /// Whether it holds a line break, or calls a function whose result usually does.
    fn writes_lines(&self) -> bool {
        let mut operands = self.commands.iter().flat_map(|it| it.arguments.iter().chain([&it.head]));
        operands.any(|operand| match &operand.term {
            Term::Literal(token) => {
                token.kind == Kind::String && literal::string(token.text).is_none_or(|it| it.contains('\n'))
            }
            Term::Function(name) => {
                matches!(name.text, "executeTemplate" | "file" | "sprig_nindent" | "toTOML" | "toYAML")
            }
            Term::Parenthesized(inner) => inner.writes_lines(),
            Term::Dot | Term::Variable(_) => false,
        })
    }
}

pub(super) struct Command<'t> {
    pub(super) head: Operand<'t>,
    pub(super) arguments: Vec<Operand<'t>>,
}

impl Command<'_> {
    pub(super) fn end(&self) -> usize {
        self.arguments.last().unwrap_or(&self.head).range.end
    }
}

pub(super) struct Operand<'t> {
    pub(super) term: Term<'t>,
    /// Each with its dot.
    pub(super) fields: Vec<Token<'t>>,
    pub(super) range: Range<usize>,
}

pub(super) enum Term<'t> {
    Dot,
    Literal(Token<'t>),
    Variable(Token<'t>),
    Function(Token<'t>),
    Parenthesized(Box<Pipeline<'t>>),
}

/// Adds what `nodes` may write, in the order of the text.
pub(super) fn flatten(nodes: &[Node<'_>], pieces: &mut Vec<Piece>) {
    for node in nodes {
        match node {
            Node::Text(range) => pieces.push(Piece::Text(range.clone())),
            Node::Action(action) if action.targets.is_empty() => {
                pieces.push(Piece::Output(action.range.clone()));
                pieces.extend(action.writes_lines().then_some(Piece::Lines));
            }
            Node::Invoke { name, .. } => pieces.extend([Piece::Output(name.range()), Piece::Lines]),
            Node::Block(block) => {
                let mut opener = Piece::Open { repeats: block.kind == BlockKind::Range };
                for body in block.branches.iter().map(|(_, body)| body).chain(&block.otherwise) {
                    pieces.push(std::mem::replace(&mut opener, Piece::Else));
                    flatten(body, pieces);
                }
                pieces.push(Piece::End { is_exhaustive: block.otherwise.is_some() });
            }
            Node::Action(_) | Node::Break | Node::Continue => {}
        }
    }
}

mod cases;
mod completion;
mod examples;
mod explain;
mod fixture;
mod hover;
mod messages;
mod soundness;

mod cases;
mod examples;
mod fixture;
mod soundness;

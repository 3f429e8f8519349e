//! Files: the disk, an editor's buffers over it, and the part of both that one project may read.

mod boundary;
mod buffer;
mod cache;
mod disk;
mod inputs;
mod memory;
pub(crate) mod path;
mod store;
mod vfs;

pub(crate) use self::{
    boundary::{Boundary, Named},
    buffer::Buffer,
    cache::{DiskChange, FileCache},
    store::StorePath,
    vfs::{NIX_NOMAD_PATH, NIXOS_MODULES_PATH, Vfs},
};
pub use self::{
    disk::{DEFAULT_STORE, Disk, GitStatus, Metadata, Repository},
    memory::MemoryDisk,
};

//! Standard input and output, for the runtime.
//!
//! tokio's own hand each read and write to another thread, and waking it is a large part of an edit's time.
//! The pipes and sockets that editors give can be polled instead.

use tokio::io::{self, AsyncRead, AsyncWrite};

pub(super) fn input() -> Box<dyn AsyncRead + Unpin> {
    #[cfg(unix)]
    if let Some(pipe) = polled(std::io::stdin(), tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked) {
        return Box::new(pipe);
    }
    Box::new(io::stdin())
}

pub(super) fn output() -> Box<dyn AsyncWrite + Unpin> {
    #[cfg(unix)]
    if let Some(pipe) = polled(std::io::stdout(), tokio::net::unix::pipe::Sender::from_owned_fd_unchecked) {
        return Box::new(pipe);
    }
    Box::new(io::stdout())
}

/// `None` for a file, which cannot be polled, and for a terminal, which the shell expects to block afterwards.
#[cfg(unix)]
fn polled<T>(
    stream: impl std::os::fd::AsFd,
    register: fn(std::os::fd::OwnedFd) -> io::Result<T>,
) -> Option<T> {
    use rustix::fs::FileType;
    let kind = FileType::from_raw_mode(rustix::fs::fstat(&stream).ok()?.st_mode);
    let copy =
        matches!(kind, FileType::Fifo | FileType::Socket).then(|| stream.as_fd().try_clone_to_owned())?;
    let pipe = copy.and_then(register).ok()?;
    rustix::io::ioctl_fionbio(&stream, true).ok().map(|()| pipe)
}

//! One file for each command.

pub mod doctor;
pub mod explore;
pub mod init;
pub mod inspect;
pub mod login;
pub mod replay;
pub mod report;

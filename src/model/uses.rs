//! Where the program uses something, for error messages.

use crate::error::Uses;
use crate::llvm::{Global, Instruction};

pub(crate) fn uses_at<'c>(instructions: impl IntoIterator<Item = Instruction<'c>>) -> Uses {
    Uses::new(instructions.into_iter().map(|it| (it.function().name(), it.location())))
}

/// The functions and statics that refer to `global`.
pub(crate) fn uses_of(global: Global<'_>) -> Uses {
    let (mut users, mut pending) = (Vec::new(), global.users());
    while let Some(user) = pending.pop() {
        match (user.as_instruction(), user.as_global()) {
            (Some(instruction), _) => {
                users.push((instruction.function().name(), instruction.location()));
            }
            (_, Some(global)) => users.push((global.name(), None)),
            _ => pending.extend(user.users()),
        }
    }
    Uses::new(users)
}

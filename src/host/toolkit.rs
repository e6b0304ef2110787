//! Finds the files of NVIDIA's CUDA toolkit.

use std::env;
use std::path::{Path, PathBuf};

/// Debian and Arch have their own places.
const USUAL_ROOTS: [&str; 3] = ["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"];

pub(crate) fn libdevice() -> Option<PathBuf> {
    find(Path::new("nvvm/libdevice/libdevice.10.bc"))
}

pub(crate) fn program(name: &str) -> Option<PathBuf> {
    find(&Path::new("bin").join(name))
}

fn find(file: &Path) -> Option<PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os);
    let named = named.filter(|root| !root.is_empty()).map(PathBuf::from);
    let around_ptxas = std::iter::once_with(root_of_ptxas).flatten();
    let roots = named.chain(around_ptxas).chain(USUAL_ROOTS.map(PathBuf::from));
    roots.map(|root| root.join(file)).find(|path| path.is_file())
}

fn root_of_ptxas() -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    let ptxas = env::split_paths(&folders).find_map(|it| it.join("ptxas").canonicalize().ok())?;
    ptxas.ancestors().nth(2).map(Path::to_owned)
}

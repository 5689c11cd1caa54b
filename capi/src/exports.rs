//! The exported functions. They only convert arguments; the header says what they do.
//!
//! # Safety
//!
//! Each pointer is null, or valid as the header describes: a string ends with a zero, a buffer has
//! its stated length, and a module has not been disposed of. `Option<&T>` and `Option<Box<T>>` have
//! the layout of a pointer that may be null.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::path::PathBuf;
use std::{fs, ptr, slice};

use crate::failure::{self, guarded};
use crate::mach_o;
use crate::module::{self, Module};

const API_VERSION: c_uint = 30;
const VERSION: &str = concat!("asmlens version ", env!("CARGO_PKG_VERSION"), "\0");

unsafe fn string<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })
}

unsafe fn buffer<'a>(memory: *const c_void, length: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if memory.is_null() { &[] } else { unsafe { slice::from_raw_parts(memory.cast(), length) } }
}

/// What messages call a module.
fn name(path: Option<&CStr>) -> String {
    path.filter(|path| !path.is_empty()).unwrap_or(c"<memory>").to_string_lossy().into_owned()
}

fn read_file(path: Option<&CStr>) -> Result<Vec<u8>, String> {
    let path = path.ok_or("the path is NULL")?;
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes());
    #[cfg(not(unix))]
    let path = &*path.to_string_lossy();
    let path = PathBuf::from(path);
    fs::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))
}

fn is_for_target(bytes: &[u8], prefix: Option<&CStr>) -> bool {
    let prefix = prefix.unwrap_or_default().to_bytes();
    let matches = |ir: &asmlens_bitcode::Module<'_>| ir.triple.as_bytes().starts_with(prefix);
    module::parse(bytes).is_ok_and(|file| file.modules.iter().any(matches))
}

fn ask(question: impl FnOnce() -> Result<bool, String>) -> bool {
    guarded(question).unwrap_or(false)
}

#[unsafe(no_mangle)]
extern "C" fn lto_get_version() -> *const c_char {
    VERSION.as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn lto_api_version() -> c_uint {
    API_VERSION
}

#[unsafe(no_mangle)]
extern "C" fn lto_get_error_message() -> *const c_char {
    failure::message()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_is_object_file(path: *const c_char) -> bool {
    let path = unsafe { string(path) };
    ask(|| Ok(asmlens_lto::file::bitcode(&read_file(path)?).is_some()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_is_object_file_for_target(
    path: *const c_char,
    prefix: *const c_char,
) -> bool {
    let (path, prefix) = unsafe { (string(path), string(prefix)) };
    ask(|| Ok(is_for_target(&read_file(path)?, prefix)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_is_object_file_in_memory(
    memory: *const c_void,
    length: usize,
) -> bool {
    let bytes = unsafe { buffer(memory, length) };
    ask(|| Ok(asmlens_lto::file::bitcode(bytes).is_some()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_is_object_file_in_memory_for_target(
    memory: *const c_void,
    length: usize,
    prefix: *const c_char,
) -> bool {
    let (bytes, prefix) = unsafe { (buffer(memory, length), string(prefix)) };
    ask(|| Ok(is_for_target(bytes, prefix)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_has_objc_category(memory: *const c_void, length: usize) -> bool {
    let bytes = unsafe { buffer(memory, length) };
    ask(|| Ok(module::has_objc_category(&module::parse(bytes)?)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_create(path: *const c_char) -> Option<Box<Module>> {
    let path = unsafe { string(path) };
    guarded(|| Module::read(&name(path), &read_file(path)?).map(Box::new))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_create_from_memory(
    memory: *const c_void,
    length: usize,
) -> Option<Box<Module>> {
    unsafe { lto_module_create_from_memory_with_path(memory, length, ptr::null()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_create_from_memory_with_path(
    memory: *const c_void,
    length: usize,
    path: *const c_char,
) -> Option<Box<Module>> {
    let (bytes, path) = unsafe { (buffer(memory, length), string(path)) };
    guarded(|| Module::read(&name(path), bytes).map(Box::new))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_create_in_local_context(
    memory: *const c_void,
    length: usize,
    path: *const c_char,
) -> Option<Box<Module>> {
    unsafe { lto_module_create_from_memory_with_path(memory, length, path) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_create_in_codegen_context(
    memory: *const c_void,
    length: usize,
    path: *const c_char,
    _generator: *mut c_void,
) -> Option<Box<Module>> {
    unsafe { lto_module_create_from_memory_with_path(memory, length, path) }
}

#[cfg(unix)]
mod descriptors {
    use std::ffi::{c_char, c_int};
    use std::fs::File;
    use std::mem::ManuallyDrop;
    use std::os::fd::FromRawFd;
    use std::os::unix::fs::FileExt;

    use super::{Module, guarded, name, string};

    #[unsafe(no_mangle)]
    unsafe extern "C" fn lto_module_create_from_fd(
        descriptor: c_int,
        path: *const c_char,
        size: usize,
    ) -> Option<Box<Module>> {
        unsafe { lto_module_create_from_fd_at_offset(descriptor, path, size, size, 0) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn lto_module_create_from_fd_at_offset(
        descriptor: c_int,
        path: *const c_char,
        _file_size: usize,
        size: usize,
        offset: i64,
    ) -> Option<Box<Module>> {
        let name = name(unsafe { string(path) });
        guarded(|| {
            if descriptor < 0 {
                return Err(format!("{name}: {descriptor} is not a file descriptor"));
            }
            // SAFETY: the caller keeps the descriptor open, and it is never closed here.
            let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
            let bytes = read(&file, offset, size).map_err(|cause| format!("{name}: {cause}"))?;
            Module::read(&name, &bytes).map(Box::new)
        })
    }

    /// Checks the range first, so that a wrong size allocates nothing.
    fn read(file: &File, offset: i64, size: usize) -> std::io::Result<Vec<u8>> {
        let (length, offset) = (file.metadata()?.len(), offset.cast_unsigned());
        if offset.checked_add(size as u64).is_none_or(|end| end > length) {
            return Err(std::io::Error::other("the offset and size reach outside the file"));
        }
        let mut bytes = vec![0; size];
        file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_dispose(module: Option<Box<Module>>) {
    drop(module);
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_get_target_triple(module: Option<&Module>) -> *const c_char {
    module.map_or(ptr::null(), |module| module.triple.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_set_target_triple(
    module: Option<&mut Module>,
    triple: *const c_char,
) {
    if let (Some(module), Some(triple)) = (module, unsafe { string(triple) }) {
        module.triple = triple.into();
    }
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_get_num_symbols(module: Option<&Module>) -> c_uint {
    module.map_or(0, |module| module.symbols.len() as c_uint)
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_get_symbol_name(module: Option<&Module>, index: c_uint) -> *const c_char {
    let symbol = module.and_then(|module| module.symbols.get(index as usize));
    symbol.map_or(ptr::null(), |(name, _)| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_get_symbol_attribute(module: Option<&Module>, index: c_uint) -> c_uint {
    module.and_then(|module| module.symbols.get(index as usize)).map_or(0, |&(_, bits)| bits)
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_get_num_asm_undef_symbols(module: Option<&Module>) -> c_uint {
    module.map_or(0, |module| module.asm_undefined.len() as c_uint)
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_get_asm_undef_symbol_name(
    module: Option<&Module>,
    index: c_uint,
) -> *const c_char {
    let name = module.and_then(|module| module.asm_undefined.get(index as usize));
    name.map_or(ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_get_linkeropts(module: Option<&Module>) -> *const c_char {
    module.map_or(ptr::null(), |module| module.linker_options.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lto_module_get_macho_cputype(
    module: Option<&Module>,
    cpu: *mut c_uint,
    subtype: *mut c_uint,
) -> bool {
    let stored = guarded(|| {
        let module = module.filter(|_| !cpu.is_null() && !subtype.is_null());
        let triple = module.ok_or("an argument is NULL")?.triple.to_string_lossy();
        let numbers = mach_o::cpu_type(&triple).ok_or(format!("`{triple}` is no Mach-O target"))?;
        // SAFETY: the caller's promise. What they point at may be uninitialised.
        unsafe {
            cpu.write(numbers.0);
            subtype.write(numbers.1);
        }
        Ok(())
    });
    stored.is_none()
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_has_ctor_dtor(module: Option<&Module>) -> bool {
    module.is_some_and(|module| module.has_constructors)
}

#[unsafe(no_mangle)]
extern "C" fn lto_module_is_thinlto(module: Option<&Module>) -> bool {
    module.is_some_and(|module| module.is_thin)
}

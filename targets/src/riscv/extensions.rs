//! The extensions beyond RV32I and RV64I. An instruction that is in several counts for the commonest.

use crate::effects::extensions::{Extensions, find};

const EXTENSIONS: &Extensions = &[
    ("m", "mul* div* rem*"),
    ("zacas", "amocas*"),
    ("a", "lr.* sc.* amo*"),
    ("c", "c.*"),
    ("zicsr", "csr*"),
    ("zifencei", "fence.i"),
    ("zicond", "czero.*"),
    ("zicboz", "cbo.zero"),
    ("zicbom", "cbo.*"),
    ("zba", "sh1add* sh2add* sh3add* add.uw slli.uw"),
    ("zbb", "andn orn xnor clz* ctz* cpop* max* min* rol* ror* orc.b rev8"),
    ("zbc", "clmul*"),
    ("zbs", "bclr* bext* binv* bset*"),
    ("zbkb", "pack* brev8 zip unzip"),
    ("zbkx", "xperm*"),
    ("zknd", "aes32ds* aes64ds* aes64im"),
    ("zkne", "aes32* aes64*"),
    ("zknh", "sha256* sha512*"),
    ("zksed", "sm4*"),
    ("zksh", "sm3*"),
    ("zvkned", "vaes*"),
    ("zvknha", "vsha2*"),
    ("zvkg", "vghsh.* vgmul.*"),
    ("zvksed", "vsm4*"),
    ("zvksh", "vsm3*"),
    ("zvbc", "vclmul*"),
    ("zvkb", "vandn.* vbrev8.* vrev8.* vrol.* vror.*"),
    ("zvbb", "vbrev.* vclz.* vctz.* vcpop.v vwsll.*"),
    ("v", "v*"),
    ("zfh", "flh fsh"),
    ("d", "fld fsd"),
];

pub(super) fn extension(mnemonic: &str) -> Option<&'static str> {
    let has_format = |format| mnemonic.split('.').skip(1).any(|it| it == format);
    let is_float = mnemonic.starts_with('f') && !mnemonic.starts_with("fence");
    let by_format = [("h", "zfh"), ("d", "d")].into_iter().find(|it| has_format(it.0));
    find(EXTENSIONS, mnemonic).or(is_float.then(|| by_format.map_or("f", |it| it.1)))
}

#include "pgo/profile.h"

#include <elf.h>

ProfileFlavor profile_flavor_of_build(const SymIndexInfo *info)
{
    ProfileFlavor flavor = {.machine = info->machine};
    if (info->compiler == SYM_COMPILER_GO) {
        flavor.scheme = SCHEME_GO;
    } else if (info->has_pseudo_probes) {
        flavor.scheme = info->has_fs_discriminators ? SCHEME_LLVM_FS_PROBES : SCHEME_LLVM_PROBES;
    } else if (info->compiler == SYM_COMPILER_GCC) {
        flavor.scheme = SCHEME_GCC;
        flavor.gcc_major = info->compiler_major;
    } else {
        flavor.scheme = info->has_fs_discriminators ? SCHEME_LLVM_FS : SCHEME_LLVM;
    }
    return flavor;
}

ProfileFlavorName profile_flavor_name(ProfileFlavor flavor)
{
    static const char *const schemes[SCHEME_KINDS] = {
        [SCHEME_LLVM] = "llvm",
        [SCHEME_LLVM_FS] = "llvm-fs",
        [SCHEME_LLVM_PROBES] = "llvm-probes",
        [SCHEME_LLVM_FS_PROBES] = "llvm-fs-probes",
        [SCHEME_GCC] = "gcc",
        [SCHEME_GO] = "go",
    };
    g_autofree char *machine = flavor.machine == EM_X86_64    ? g_strdup("x86_64")
                               : flavor.machine == EM_AARCH64 ? g_strdup("aarch64")
                                                              : g_strdup_printf("machine%u", flavor.machine);
    ProfileFlavorName name;
    /* A precision of 0 prints nothing for a release of 0. */
    g_snprintf(name.text, sizeof name.text, "%s/%s%.0u", machine, schemes[flavor.scheme], flavor.gcc_major);
    return name;
}

bool profile_flavor_equal(ProfileFlavor a, ProfileFlavor b)
{
    return a.machine == b.machine && a.scheme == b.scheme && a.gcc_major == b.gcc_major;
}

/** The commands that build a binary with its profile, as docs/toolchains.md and docs/builds.md give them. */
import { shellWord } from "../lib/format";

export interface Recipe {
  tool: string;
  text: string;
}

const REVISION = '--release "$RELEASE" --revision "$(git rev-parse HEAD)"';

/** `flavor` is such as "x86_64/llvm-probes" or "aarch64/gcc14". A variant's flags must be the same in every build. */
export function recipesFor(name: string, flavor: string): Recipe[] {
  const [arch = "", scheme = ""] = flavor.split("/");
  const file = name.replace(/^\W|[^\w.+-]/g, "_");
  const script = (format: string, build: string, binary = file) =>
    [
      `export ANNEAL_SERVER=${shellWord(location.origin)}`,
      `anneal pull ${shellWord(name)} --arch ${shellWord(arch)} --format ${format} -o ${file}.prof --allow-missing`,
      build,
      `anneal register ${shellWord(name)} ${binary} --profile ${file}.prof \\\n  ${REVISION}`,
    ].join("\n");
  const compile = (command: string[]) => [...command, `-Wl,--build-id $SOURCES -o ${file}`].join(" \\\n  ");
  const cmake = {
    tool: "CMake",
    text: `find_package(Anneal REQUIRED)\nanneal_optimize(${file} NAME ${shellWord(name)} RELEASE \${PROJECT_VERSION})`,
  };

  if (scheme === "go") return [{ tool: "Go", text: script("go", `go build -pgo=${file}.prof -o ${file} .`) }];
  if (scheme.startsWith("gcc")) {
    const command = compile([`gcc -O2 -g -fauto-profile=${file}.prof -fprofile-partial-training`]);
    return [{ tool: "GCC", text: script(scheme, command) }, cmake];
  }
  const variants = [
    ...(scheme.includes("-fs") ? ["-mllvm -enable-fs-discriminator"] : []),
    ...(scheme.includes("-probes") ? ["-fpseudo-probe-for-profiling"] : []),
  ];
  const command = compile([
    `clang -O2 -gline-tables-only -fdebug-info-for-profiling -fprofile-sample-use=${file}.prof`,
    ...variants,
  ]);
  const clang = { tool: "Clang", text: script("llvm", command) };
  if (variants.length) return scheme === "llvm-probes" ? [clang, cmake] : [clang];
  const cargo = [
    `profile=$PWD/target/$(sha256sum <${file}.prof | cut -c1-16).prof`,
    `install -CD -m644 ${file}.prof "$profile"`,
    'RUSTFLAGS="-Cdebuginfo=1 -Cstrip=none -Zdebug-info-for-profiling -Zprofile-sample-use=$profile" \\',
    "  RUSTC_BOOTSTRAP=1 cargo build --release",
  ];
  return [clang, cmake, { tool: "Cargo", text: script("llvm", cargo.join("\n"), `target/release/${file}`) }];
}

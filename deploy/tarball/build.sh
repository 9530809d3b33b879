#!/usr/bin/env bash
# build.sh BUILD OUTPUT: makes the sampler's tarball from a finished build and this machine's Debian libraries,
# and another with the sources that their licences ask for.
set -euo pipefail
here=$(dirname "$0") build=$(realpath "$1") output=$(realpath "$2")
name=$("$build/anneal-sampler" --version | tr ' ' -)-$(uname -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tree=$scratch/$name

add_sampler() {
    cmake --install "$build" --prefix "$tree" --component anneal-sampler --strip >/dev/null
    mkdir "$tree"/{lib,libexec,licences}
    mv "$tree/bin/anneal-sampler" "$tree/libexec"
    install "$here/anneal-sampler.sh" "$tree/bin/anneal-sampler"
    cp "$here/README.txt" "$tree"
    cp "$here/../systemd/anneal-sampler.service" "$here/../etc/sampler.env" "$tree/share"
    cp "$here/../../LICENSE" "$tree/licences/anneal"
    cp -r /usr/share/common-licenses "$tree/licences"
}

add_library() { # PATH
    local file package source
    file=$(realpath "$1")
    # dpkg knows a file in /usr/lib by that path or by /lib.
    package=$(dpkg-query --search "*${file#/usr}" | sed -n '1s/: .*//p')
    source=$(dpkg-query --show --showformat '${source:Package}=${source:Version}' "$package")
    cp "$file" "$tree/lib/${1##*/}"
    cp "/usr/share/doc/${package%:*}/copyright" "$tree/licences/${source%=*}"
    echo "${1##*/} $source" >>"$tree/licences/libraries.txt"
    ! grep -qE 'GPL|General Public License' "$tree/licences/${source%=*}" || echo "$source" >>"$scratch/copyleft"
}

add_libraries() {
    local library pfm
    pfm=$(cc -print-file-name=libpfm.so.4) # which the sampler loads by itself
    for library in "$pfm" $(ldd "$build/anneal-sampler" "$pfm" | sed -nE 's|.*\s(/\S+) \(0x.*|\1|p' | sort -u); do
        add_library "$library"
    done
    (cd "$tree/lib" && ln -s ld-linux* anneal-sampler)
}

# From the mirrors that apt uses, with lists of its own.
fetch_sources() {
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$scratch/lists/partial" "$scratch/$name-library-sources"
    # shellcheck disable=SC2016 # apt fills these in
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >"$scratch/sources.list"
    "${apt[@]}" update &&
        (cd "$scratch/$name-library-sources" && sort -u ../copyleft | xargs "${apt[@]}" source --download-only --only-source)
} >/dev/null

pack() { # DIRECTORY SUFFIX
    tar --create --auto-compress --owner=0 --group=0 --sort=name --file "$output/$1.$2" -C "$scratch" "$1"
}

rm -f "$output"/anneal-sampler-*.tar*
add_sampler
add_libraries
pack "$name" tar.gz
echo "Fetching the sources of the tarball's libraries" >&2
if fetch_sources; then
    pack "$name-library-sources" tar
else
    echo "warning: the tarball may not be passed on without its libraries' sources, which could not be fetched;" \
        "mirrors keep only current versions, so run \`apt-get update && apt-get upgrade\` and package again" >&2
fi

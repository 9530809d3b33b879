anneal_layer(symbolizer
    SOURCES
        code_unit.c
        debug_search.c
        debuginfod.c
        demangle.c
        dwarf/functions.c
        dwarf/lines.c
        dwarf/ranges.c
        dwarf/reader.c
        dwarf/scopes.c
        dwarf/sections.c
        dwarf/split.c
        elf/build_files.c
        elf/inflate.c
        elf/input.c
        elf/links.c
        elf/symbols.c
        go/module.c
        go/reader.c
        index/list.c
        index/packed_table.c
        index/summary.c
        index/text_pool.c
        index/writer.c
        index_build.c
        indexer.c
        indexer_child.c
        intervals.c
        local_index.c
        parallel.c
        sandbox.c
        sym_check.c
        sym_index.c
        sym_printer.c
        sym_request.c
    USES base
    PACKAGES libdebuginfod libdeflate libdw liblzma libzstd
    LIBRARIES iberty)
# Only then does GCC unroll the decoding of rows and vectorize the scan of JSON text.
set_source_files_properties(sym_index.c sym_printer.c PROPERTIES COMPILE_OPTIONS -O3)

/* The addresses of a DIE (DWARF 5, section 2.17). libdw resolves those of a split unit only after it has opened the
 * .dwo file by the path in the skeleton, which must not happen, so we decode them. */
#pragma once

#include "symbolizer/dwarf/sections.h"

typedef struct {
    uint16_t version;
    uint8_t address_size, offset_size;
    uint64_t base_address;
    Cursor info;      /* the section that holds the DIEs */
    Cursor addresses; /* .debug_addr */
    uint64_t addresses_base;
    Cursor lists; /* .debug_rnglists, or .debug_ranges before version 5 */
    uint64_t lists_base;
} RangeContext;

/* The number that an attribute of an offset, index or address form holds, before any table is consulted. */
bool debug_attribute_raw(const RangeContext *context, const Dwarf_Attribute *attribute, uint64_t *value);
bool debug_attribute_address(const RangeContext *context, const Dwarf_Attribute *attribute, uint64_t *address);

/* An absent attribute has a NULL valp. */
typedef struct {
    Dwarf_Attribute low_pc, high_pc, ranges;
} RangeAttributes;

/* Appends the DIE's ranges, as Intervals, in their own order. False if they are damaged. */
bool debug_ranges_read(const RangeContext *context, RangeAttributes *attributes, GArray *ranges);

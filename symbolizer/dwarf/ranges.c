#include "symbolizer/dwarf/ranges.h"

#include <dwarf.h>

#include "symbolizer/intervals.h"

bool debug_attribute_raw(const RangeContext *context, const Dwarf_Attribute *attribute, uint64_t *value)
{
    Cursor cur = context->info;
    if (!attribute->valp || !cursor_seek(&cur, (uintptr_t)attribute->valp - (uintptr_t)cur.start, NULL))
        return false;
    switch (attribute->form) {
    case DW_FORM_addr:
        return debug_read_sized(&cur, context->address_size, value);
    case DW_FORM_sec_offset:
    case DW_FORM_strp_sup:
        return debug_read_sized(&cur, context->offset_size, value);
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
        return debug_read_sized(&cur, attribute->form - DW_FORM_addrx1 + 1, value);
    case DW_FORM_data4:
    case DW_FORM_ref_sup4:
        return debug_read_sized(&cur, 4, value);
    case DW_FORM_data8:
    case DW_FORM_ref_sup8:
        return debug_read_sized(&cur, 8, value);
    case DW_FORM_addrx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_rnglistx:
        return cursor_uleb128(&cur, value, NULL);
    default:
        return false;
    }
}

static bool indexed_address(const RangeContext *context, uint64_t number, uint64_t *address)
{
    return debug_read_item(context->addresses, context->addresses_base, number, context->address_size, address);
}

static bool is_address_form(unsigned form)
{
    return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

bool debug_attribute_address(const RangeContext *context, const Dwarf_Attribute *attribute, uint64_t *address)
{
    return is_address_form(attribute->form) && debug_attribute_raw(context, attribute, address) &&
           (attribute->form == DW_FORM_addr || indexed_address(context, *address, address));
}

static void add_range(GArray *ranges, uint64_t begin, uint64_t end)
{
    intervals_add(ranges, (Interval){.begin = begin, .end = end});
}

/* .debug_ranges: pairs of offsets, where an all-ones first half sets the base. */
static bool read_pairs(const RangeContext *context, Cursor *list, GArray *ranges)
{
    uint64_t base = context->base_address, all_ones = context->address_size == 8 ? UINT64_MAX : UINT32_MAX;
    for (uint64_t begin, end; debug_read_sized(list, context->address_size, &begin) &&
                              debug_read_sized(list, context->address_size, &end);) {
        if (begin == 0 && end == 0)
            return true;
        if (begin == all_ones)
            base = end;
        else
            add_range(ranges, base + begin, base + end);
    }
    return false;
}

static bool read_list_address(const RangeContext *context, Cursor *list, bool is_indexed, uint64_t *address)
{
    if (is_indexed)
        return cursor_uleb128(list, address, NULL) && indexed_address(context, *address, address);
    return debug_read_sized(list, context->address_size, address);
}

static bool read_entry(const RangeContext *context, Cursor *list, uint8_t kind, uint64_t *base, GArray *ranges)
{
    bool is_indexed = kind <= DW_RLE_startx_length;
    uint64_t begin, end;
    switch (kind) {
    case DW_RLE_base_addressx:
    case DW_RLE_base_address:
        return read_list_address(context, list, is_indexed, base);
    case DW_RLE_startx_endx:
    case DW_RLE_start_end:
        if (!read_list_address(context, list, is_indexed, &begin) ||
            !read_list_address(context, list, is_indexed, &end))
            return false;
        add_range(ranges, begin, end);
        return true;
    case DW_RLE_startx_length:
    case DW_RLE_start_length:
        if (!read_list_address(context, list, is_indexed, &begin) || !cursor_uleb128(list, &end, NULL))
            return false;
        add_range(ranges, begin, begin + end);
        return true;
    case DW_RLE_offset_pair:
        if (!cursor_uleb128(list, &begin, NULL) || !cursor_uleb128(list, &end, NULL))
            return false;
        add_range(ranges, *base + begin, *base + end);
        return true;
    default:
        return false;
    }
}

static bool read_entries(const RangeContext *context, Cursor *list, GArray *ranges)
{
    uint64_t base = context->base_address;
    for (uint8_t kind; cursor_u8(list, &kind, NULL);) {
        if (kind == DW_RLE_end_of_list)
            return true;
        if (!read_entry(context, list, kind, &base, ranges))
            return false;
    }
    return false;
}

static bool read_list(const RangeContext *context, const Dwarf_Attribute *attribute, GArray *ranges)
{
    uint64_t offset;
    if (!debug_attribute_raw(context, attribute, &offset))
        return false;
    bool is_indexed = attribute->form == DW_FORM_rnglistx;
    if (is_indexed && !debug_read_item(context->lists, context->lists_base, offset, context->offset_size, &offset))
        return false;
    Cursor list = context->lists;
    if (!cursor_seek(&list, offset + (is_indexed || context->version < 5 ? context->lists_base : 0), NULL))
        return false;
    return context->version >= 5 ? read_entries(context, &list, ranges) : read_pairs(context, &list, ranges);
}

bool debug_ranges_read(const RangeContext *context, RangeAttributes *attributes, GArray *ranges)
{
    if (attributes->ranges.valp)
        return read_list(context, &attributes->ranges, ranges);
    if (!attributes->low_pc.valp || !attributes->high_pc.valp)
        return true;
    uint64_t begin, end;
    if (!debug_attribute_address(context, &attributes->low_pc, &begin))
        return false;
    if (is_address_form(attributes->high_pc.form)) {
        if (!debug_attribute_address(context, &attributes->high_pc, &end))
            return false;
    } else if (dwarf_formudata(&attributes->high_pc, &end) == 0) {
        end += begin;
    } else {
        return false;
    }
    add_range(ranges, begin, end);
    return true;
}

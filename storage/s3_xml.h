/* S3's replies, whose XML is two levels deep as far as we read it. */
#pragma once

#include "base/json.h"

/* An object with the text of each of the root's children. Children that have children of their own, such as a
 * listing's Contents, become an array of such objects. NULL if it is not XML. */
json_t *s3_xml_parse(GBytes *xml);

#include "sched/programs/xml.h"
#include "sched/base/file.h"
#include "sched/programs/child.h"

#include <libxml/parser.h>
#include <string.h>
#include <unistd.h>

xmlDoc *sp_xml_parse(const struct buffer *bytes) {
    return xmlReadMemory(sp_buffer_text(bytes), (int)bytes->size, NULL, "ISO-8859-1",
                         XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING |
                             XML_PARSE_IGNORE_ENC | XML_PARSE_HUGE);
}

xmlDoc *sp_xml_parse_file(int descriptor) {
    struct buffer bytes = {0};
    bool fits = lseek(descriptor, 0, SEEK_END) <= MAX_REPORT && lseek(descriptor, 0, SEEK_SET) == 0;
    xmlDoc *document = fits && sp_read_all(descriptor, &bytes) ? sp_xml_parse(&bytes) : NULL;
    sp_buffer_free(&bytes);
    return document;
}

const xmlNode *sp_xml_next(const xmlNode *node, const char *name) {
    while (node && (node->type != XML_ELEMENT_NODE || strcmp((const char *)node->name, name) != 0))
        node = node->next;
    return node;
}

const char *sp_xml_text(const xmlNode *node, const char *attribute, struct buffer *text) {
    xmlChar *value = !node       ? NULL
                     : attribute ? xmlGetProp(node, BAD_CAST attribute)
                                 : xmlNodeGetContent(node);
    sp_buffer_truncate(text, 0);
    for (const xmlChar *at = value; at && *at; at++) {
        unsigned char byte = *at;
        if ((byte & 0xFE) == 0xC2) /* U+0080 to U+00FF */
            byte = (unsigned char)(byte << 6 | (*++at & 0x3F));
        sp_buffer_add(text, &byte, 1);
    }
    xmlFree(value);
    return sp_buffer_text(text);
}

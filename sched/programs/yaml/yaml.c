/* libyaml's own loader has no limits, and takes quadratic time on many anchors. */
#include "sched/programs/yaml/yaml.h"

#include "sched/base/memory.h"
#include "sched/base/names.h"
#include "sched/declare/declared.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

struct yaml_loader {
    const char *path, *bytes;
    size_t size;
    yaml_parser_t parser;
    yaml_event_t event;
    bool failed;
    struct names anchor_names;
    const struct yaml *anchors[MAX_YAML_ANCHORS + 1];
    uint32_t anchor_count;
};

#define REFUSE(loader, place, ...) ((loader)->failed = true, CONFIG_MISTAKE(place, __VA_ARGS__))

static void refuse_syntax(struct yaml_loader *loader) {
    const yaml_parser_t *parser = &loader->parser;
    bool undecodable = parser->error == YAML_READER_ERROR;
    const char *start = loader->bytes, *end = start + loader->size, *next = NULL;
    uint32_t line = 0;
    for (; (next = memchr(start, '\n', (size_t)(end - start))) &&
           (undecodable ? next < loader->bytes + parser->problem_offset
                        : line < parser->problem_mark.line);
         line++)
        start = next + 1;
    while (start < end && *start == ' ')
        start++;
    struct buffer hint = {0};
    if (undecodable)
        sp_buffer_puts(&hint, "; save the file as UTF-8");
    else if (start < end && *start == '\t')
        sp_buffer_puts(&hint, "; indent with spaces, not a tab");
    else if (parser->context)
        sp_buffer_printf(
            &hint, ", %s on line %zu; a value that starts with { or *, or has ': ', needs quotes",
            parser->context, parser->context_mark.line + 1);
    REFUSE(loader, ((struct place){loader->path, line + 1}), "this is not YAML: %s%s",
           parser->problem, sp_buffer_text(&hint));
    sp_buffer_free(&hint);
}

static yaml_event_type_t advance(struct yaml_loader *loader) {
    yaml_event_delete(&loader->event);
    if (!loader->failed && !yaml_parser_parse(&loader->parser, &loader->event))
        refuse_syntax(loader);
    return loader->failed ? YAML_NO_EVENT : loader->event.type;
}

static struct place here(const struct yaml_loader *loader) {
    return (struct place){loader->path, (uint32_t)loader->event.start_mark.line + 1};
}

static bool is_merge(const struct yaml *key) {
    return strcmp(key->text, "<<") == 0;
}

static void put_pair(struct yaml *map, const struct yaml *key, const struct yaml *value) {
    map->keys = sp_grow(map->keys, map->count, sizeof(struct yaml *));
    map->keys[map->count] = key;
    *APPEND(map->items, map->count) = value;
}

static void merge(struct yaml_loader *loader, struct yaml *map, struct names *seen,
                  const struct yaml *key, const struct yaml *from) {
    if (from->kind != YAML_MAP)
        REFUSE(loader, key->place, "<< needs a mapping, or a list of them");
    for (uint32_t i = 0; !loader->failed && i < from->count; i++)
        if (sp_names_put(seen, from->keys[i]->text, map->count) == map->count)
            put_pair(map, from->keys[i], from->items[i]);
}

/* `flat` has keys and values in turn. A map's own keys win over merged ones, and come last. */
static void pair_up(struct yaml_loader *loader, struct yaml *map, const struct yaml *flat) {
    size_t most = flat->count;
    for (uint32_t i = 0; i < flat->count; i += 2) {
        if (flat->items[i]->kind != YAML_TEXT) {
            REFUSE(loader, flat->items[i]->place,
                   "a key must be a word; put quotes round a value that starts with {");
            return;
        }
        const struct yaml *value = flat->items[i + 1];
        for (uint32_t j = 0; is_merge(flat->items[i]) && j < value->count; j++)
            most += 1 + value->items[j]->count;
    }
    struct names seen = {0};
    sp_names_clear(&seen, most);
    for (uint32_t i = 0; i < flat->count; i += 2) {
        const struct yaml *key = flat->items[i];
        uint32_t first = NONE - sp_names_put(&seen, key->text, NONE - i);
        if (first != i && !is_merge(key))
            REFUSE(loader, key->place, "the key '%.80s' is given twice; the first is on line %u",
                   key->text, flat->items[first]->place.line);
    }
    for (uint32_t i = 0; i < flat->count; i += 2) {
        const struct yaml *value = flat->items[i + 1];
        bool several = value->kind == YAML_LIST;
        for (uint32_t j = 0; is_merge(flat->items[i]) && j < (several ? value->count : 1); j++)
            merge(loader, map, &seen, flat->items[i], several ? value->items[j] : value);
    }
    for (uint32_t i = 0; i < flat->count; i += 2)
        if (!is_merge(flat->items[i]))
            put_pair(map, flat->items[i], flat->items[i + 1]);
    sp_names_free(&seen);
}

static const struct yaml **keep_array(const struct yaml **array, uint32_t count) {
    const struct yaml **kept = array ? sp_keep(array, count * sizeof(struct yaml *)) : NULL;
    free(array);
    return kept;
}

static const struct yaml *read_node(struct yaml_loader *loader, int depth);

static void read_collection(struct yaml_loader *loader, struct yaml *node, int depth) {
    struct yaml flat = {0};
    if (depth == MAX_YAML_DEPTH)
        REFUSE(loader, node->place, "lists and mappings may be nested only %d deep",
               MAX_YAML_DEPTH);
    for (yaml_event_type_t type; (type = advance(loader)) && type != YAML_SEQUENCE_END_EVENT &&
                                 type != YAML_MAPPING_END_EVENT;) {
        const struct yaml *item = *APPEND(flat.items, flat.count) = read_node(loader, depth + 1);
        node->weight += item->weight;
        if (node->weight > MAX_YAML_WEIGHT && !loader->failed)
            REFUSE(loader, here(loader),
                   "with its aliases written out, the file would be over the limit of %d MiB",
                   MAX_YAML_WEIGHT >> 20);
    }
    if (node->kind == YAML_LIST) {
        node->items = keep_array(flat.items, node->count = flat.count);
        return;
    }
    if (!loader->failed)
        pair_up(loader, node, &flat);
    node->keys = keep_array(node->keys, node->count);
    node->items = keep_array(node->items, node->count);
    free(flat.items);
}

static void read_text(struct yaml_loader *loader, struct yaml *node) {
    size_t length = loader->event.data.scalar.length;
    node->text = sp_keep_text((const char *)loader->event.data.scalar.value, length);
    node->weight += length;
    node->is_null = loader->event.data.scalar.plain_implicit &&
                    (!length || !strcmp(node->text, "~") || !strcasecmp(node->text, "null"));
    if (strlen(node->text) != length)
        REFUSE(loader, node->place, "a value cannot hold a NUL");
}

/* Where the anchor's node is, or is to go. */
static const struct yaml **find_anchor(struct yaml_loader *loader, const yaml_char_t *anchor) {
    const char *name = sp_keep_text((const char *)anchor, strlen((const char *)anchor));
    uint32_t index = sp_names_put(&loader->anchor_names, name, loader->anchor_count);
    if (index == loader->anchor_count && loader->anchor_count++ == MAX_YAML_ANCHORS)
        REFUSE(loader, here(loader), "a file may have only %d anchors", MAX_YAML_ANCHORS);
    return &loader->anchors[index];
}

static const struct yaml *read_node(struct yaml_loader *loader, int depth) {
    static const struct yaml nothing = {.text = ""};
    const yaml_event_t *event = &loader->event;
    if (event->type == YAML_ALIAS_EVENT) {
        const struct yaml *node = *find_anchor(loader, event->data.alias.anchor);
        if (!node)
            REFUSE(
                loader, here(loader),
                "*%.80s names no anchor that ends above it; a glob that starts with * needs quotes",
                event->data.alias.anchor);
        return node ? node : &nothing;
    }
    struct yaml node = {event->type == YAML_SCALAR_EVENT           ? YAML_TEXT
                        : event->type == YAML_SEQUENCE_START_EVENT ? YAML_LIST
                                                                   : YAML_MAP,
                        .place = here(loader), .weight = 2};
    const yaml_char_t *name = node.kind == YAML_TEXT   ? event->data.scalar.anchor
                              : node.kind == YAML_LIST ? event->data.sequence_start.anchor
                                                       : event->data.mapping_start.anchor;
    const struct yaml **anchor = name ? find_anchor(loader, name) : NULL;
    if (node.kind == YAML_TEXT)
        read_text(loader, &node);
    else
        read_collection(loader, &node, depth);
    const struct yaml *kept = sp_keep(&node, sizeof node);
    if (anchor)
        *anchor = kept;
    return kept;
}

const struct yaml *sp_yaml_parse(const char *path, const char *bytes, size_t size) {
    struct yaml_loader loader = {.path = path, .bytes = bytes, .size = size};
    const struct yaml *root = NULL;
    if (size > MAX_YAML_SIZE)
        REFUSE(&loader, here(&loader), "the file is over the limit of %d MiB", MAX_YAML_SIZE >> 20);
    sp_names_clear(&loader.anchor_names, MAX_YAML_ANCHORS + 1);
    yaml_parser_initialize(&loader.parser);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)bytes, size);
    advance(&loader);
    while (advance(&loader) == YAML_DOCUMENT_START_EVENT && advance(&loader)) {
        const struct yaml *document = read_node(&loader, 0);
        if (!advance(&loader) || document->is_null)
            continue;
        if (root)
            REFUSE(&loader, document->place,
                   "a second document starts here; remove the --- above it");
        root = document;
    }
    if (!root && !loader.failed)
        REFUSE(&loader, ((struct place){path, 1}), "the file is empty; it needs `programs`");
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    sp_names_free(&loader.anchor_names);
    return loader.failed ? NULL : root;
}

/* The calls through which the macros and the user's start-up code declare things. */
#include "sched/declare/declared.h"
#include "sched/model/limits.h"

#include <string.h>

/* Stands for a node that was refused; all that is added to it is dropped. */
static sp_node refused;

static bool is_in_time(const sp_node *node) {
    if (sp_declared.phase != DECLARING)
        sp_mistake(sp_place_of(node), "invalid-declaration",
                   "this comes too late: declare specs before sp_main, or in a constructor");
    return sp_declared.phase == DECLARING;
}

/* Counts nodes of the catalogue. */
static bool fits(const sp_node *node, uint64_t count) {
    if (sp_declared.node_count > MAX_NODES)
        return false;
    sp_declared.node_count += count;
    if (sp_declared.node_count > MAX_NODES)
        sp_mistake(sp_place_of(node), "limit-exceeded",
                   "an executable may hold %d specs, contexts and tests; split this one",
                   MAX_NODES);
    return sp_declared.node_count <= MAX_NODES;
}

static sp_node *push(sp_node **list, sp_node *node) {
    node->next = *list;
    *list = node;
    return node;
}

static sp_node *push_copy(sp_node **list, const sp_node *node) {
    return push(list, sp_keep(node, sizeof *node));
}

static void check_length(const sp_node *node, size_t length) {
    if (length > MAX_NAME)
        sp_mistake(sp_place_of(node), "limit-exceeded",
                   "the name '%.40s...' is longer than the %d bytes allowed", node->name, MAX_NAME);
}

/* The text of a macro's arguments begins with the name. */
static sp_node declared(enum declaration_kind kind, const char *text, const char *file,
                        uint64_t where) {
    sp_node node = {
        .kind = kind, .name = text, .file = file, .line = where >> 32, .order = (uint32_t)where};
    if (text && sp_declared.phase == DECLARING) {
        size_t length = strcspn(text, ", ");
        if (text[length])
            node.name = sp_keep_text(text, length);
        if (length == 0)
            sp_mistake(sp_place_of(&node), "invalid-declaration", "the name is missing");
        check_length(&node, length);
    }
    return node;
}

/* A child's constructor may run before its parent's. */
sp_node *sp_node_at_(sp_node **slot) {
    if (!*slot && sp_declared.phase == DECLARING)
        *slot = sp_keep(&(sp_node){0}, sizeof **slot);
    return *slot;
}

static sp_node *fill(sp_node **slot, sp_node node) {
    node.children = sp_node_at_(slot)->children;
    **slot = node;
    return *slot;
}

void sp_declare_spec_(sp_node **slot, const char *text, const char *file, uint64_t where,
                      const sp_state_ *state, sp_options_ options) {
    sp_node spec = declared(DECLARED_SPEC, text, file, where);
    if (!is_in_time(&spec) || !fits(&spec, 1))
        return;
    spec.data = sp_keep(state, sizeof *state);
    spec.options = options;
    push(&sp_declared.specs, fill(slot, spec));
    sp_declared.spec_count++;
}

void sp_declare_context_(sp_node **slot, sp_node **parent, const char *text, const char *file,
                         uint64_t where, sp_code_ body, sp_options_ options) {
    sp_node context = declared(DECLARED_CONTEXT, text, file, where);
    context.code = body;
    context.options = options;
    if (is_in_time(&context) && fits(&context, 1))
        push(&sp_node_at_(parent)->children, fill(slot, context));
}

/* Every spec passes all the entries of its executable or library, so the first is marked. */
void sp_declare_tests_(sp_entry_ *first, const sp_entry_ *end) {
    static const char taken[] = "";
    if (first->text == taken)
        return;
    for (const sp_entry_ *entry = first; entry < end; entry++) {
        sp_node test = declared(DECLARED_TEST, entry->text, entry->file, entry->where);
        test.code = entry->body;
        test.options = entry->options;
        if (test.code && is_in_time(&test) && fits(&test, 1))
            push_copy(&sp_node_at_(entry->parent)->children, &test);
    }
    first->text = taken;
}

void sp_declare_rows_(sp_node **parent, const char *text, const char *file, uint64_t where,
                      sp_body_ body, sp_options_ options, const sp_rows_ *rows) {
    sp_node tests = declared(DECLARED_ROWS, text, file, where);
    if (!is_in_time(&tests) || !fits(&tests, rows->count))
        return;
    tests.code = (sp_code_)body;
    tests.options = options;
    tests.data = sp_keep(rows, sizeof *rows);
    push_copy(&sp_node_at_(parent)->children, &tests);
}

void sp_declare_hook_(sp_node **parent, sp_hook hook, const char *file, uint64_t where,
                      sp_body_ body) {
    sp_node node = declared(DECLARED_HOOK + hook, NULL, file, where);
    node.code = (sp_code_)body;
    if (is_in_time(&node))
        push_copy(&sp_node_at_(parent)->children, &node);
}

void sp_declare_resource_(sp_resource *resource, const char *text, const char *file, uint64_t where,
                          sp_options_ options) {
    sp_node node = declared(DECLARED_RESOURCE, text, file, where);
    if (!is_in_time(&node))
        return;
    node.data = resource;
    node.options = options;
    resource->node_ = push_copy(&sp_declared.resources, &node);
    sp_declared.resource_count++;
}

void sp_declare_project_(const char *file, uint64_t where, sp_options_ options) {
    sp_node project = declared(DECLARED_PROJECT, NULL, file, where);
    project.options = options;
    if (is_in_time(&project))
        push_copy(&sp_declared.projects, &project);
}

void sp_use_cxx_(void (*guard)(sp_body_ body, void *self, const void *data),
                 void (*route_streams)(void)) {
    if (guard)
        sp_declared.cxx_guard = guard;
    sp_declared.cxx_route_streams = route_streams;
}

static sp_node added(enum declaration_kind kind, const char *file, int line) {
    uint32_t order = sp_declared.phase == DECLARING ? sp_declared.added++ : 0;
    return (sp_node){.kind = kind, .file = file, .line = line, .order = FIRST_ADDED + order};
}

static bool require(const sp_node *node, bool condition, const char *complaint) {
    if (!condition)
        sp_mistake(sp_place_of(node), "invalid-declaration", "%s", complaint);
    return condition;
}

static bool take_name(sp_node *node, const char *name) {
    if (!require(node, name && *name, "the name is NULL or empty") || !fits(node, 1))
        return false;
    size_t length = strnlen(name, MAX_NAME + 1);
    node->name = sp_keep_text(name, length);
    check_length(node, length);
    return true;
}

static bool may_adopt(const sp_node *parent, const sp_node *child) {
    return is_in_time(child) && parent != &refused &&
           require(child, parent && parent->kind <= DECLARED_CONTEXT,
                   "the parent must be a spec or a context");
}

sp_node *sp_add_spec_(const char *name, size_t state_size, const char *file, int line) {
    sp_node spec = added(DECLARED_SPEC, file, line);
    if (!is_in_time(&spec) || !take_name(&spec, name))
        return &refused;
    sp_state_ state = {.size = state_size, .alignment = _Alignof(max_align_t), .source = file};
    spec.data = sp_keep(&state, sizeof state);
    sp_declared.spec_count++;
    return push_copy(&sp_declared.specs, &spec);
}

static sp_node *add_child(sp_node *parent, sp_node *child, const char *name, sp_function body,
                          const void *data) {
    if (!may_adopt(parent, child) || !take_name(child, name) ||
        !require(child, body || child->kind == DECLARED_CONTEXT, "the test's body is NULL"))
        return &refused;
    child->code = (sp_code_)body;
    child->data = data;
    return push_copy(&parent->children, child);
}

sp_node *sp_add_context_(sp_node *parent, const char *name, sp_function body, const void *data,
                         const char *file, int line) {
    sp_node context = added(DECLARED_CONTEXT, file, line);
    return add_child(parent, &context, name, body, data);
}

sp_node *sp_add_test_(sp_node *parent, const char *name, sp_function body, const void *data,
                      const char *file, int line) {
    sp_node test = added(DECLARED_TEST, file, line);
    return add_child(parent, &test, name, body, data);
}

void sp_add_hook_(sp_node *parent, sp_hook hook, sp_function body, const char *file, int line) {
    sp_node node = added(DECLARED_HOOK + hook, file, line);
    node.code = (sp_code_)body;
    if (may_adopt(parent, &node) && require(&node, body != NULL, "the hook's body is NULL") &&
        require(&node, (unsigned)hook <= SP_HOOK_AFTER_EACH, "this is no sp_hook"))
        push_copy(&parent->children, &node);
}

void sp_add_option(sp_node *node, sp_option option) {
    sp_node child = added(DECLARED_OPTION, option.file_, option.line_);
    if (!is_in_time(&child) || node == &refused ||
        !require(&child, node != NULL, "sp_add_option's node is NULL"))
        return;
    child.data = sp_keep(&option, sizeof option);
    push_copy(&node->children, &child);
}

#include "sched/programs/config.h"

#include "contracts/providers/words.h"
#include "sched/programs/resources.h"
#include "sched/session/marked.h"

#include <errno.h>
#include <glob.h>
#include <specpar/audit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPEC_KEYS                                                                                  \
    "uses env isolation timeout retries tags isolate locks after sandbox network keep at"
#define BUILD_KEYS "build args files specs " SPEC_KEYS
#define PROGRAM_KEYS "path framework directory list run skip_status " BUILD_KEYS

/* What leads from the runner's directory to this process's. */
static const char *prefix = "";

static bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *sp_why_no_program(const char *path) {
    if (is_directory(path))
        return sp_framework_detect(path) ? NULL
                                         : "it is not a Meson build directory, or a CMake one "
                                           "whose project calls enable_testing()";
    if (access(path, X_OK) == 0)
        return NULL;
    return errno == ENOENT   ? "there is no such file; has it been built?"
           : errno == EACCES ? "it is not executable"
                             : strerror(errno);
}

const char *sp_from_root(const char *path) {
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    const char *whole = here ? sp_keep_taken(sp_format("%s/%s", here, path)) : path;
    free(here);
    return whole;
}

static void add_spec_executable(const struct program *program) {
    for (uint32_t i = 0; program->entry && i < program->entry->count; i++) {
        const struct yaml *key = program->entry->keys[i];
        if (key == sp_yaml_key(program->entry, "path") || !strncmp(key->text, "x-", 2))
            continue;
        char *text = sp_format("%s is a spec executable, so it declares its own options, and this "
                               "entry's do not apply to it",
                               program->path);
        sp_declare_warning(program->place, "ignored-config", text);
        free(text);
        break;
    }
    *APPEND(sp_declared.others, sp_declared.other_count) =
        sp_keep_taken(sp_format("%s%s", *program->path == '/' ? "" : prefix, program->path));
}

static void add_program(struct program program, const char *path) {
    program.path = sp_keep_text(path, strlen(path));
    program.file = sp_from_root(program.path);
    if (!program.framework && sp_read_marking(path) == MARK_PRESENT) {
        add_spec_executable(&program);
        return;
    }
    if (!program.framework)
        program.framework = sp_framework_detect(path);
    const struct program *kept = sp_keep(&program, sizeof program);
    if (program.framework->list)
        program.framework->list(kept);
    else
        sp_foreign_add(kept, basename(kept->path));
}

static void add_if_program(struct program program, const char *path) {
    const char *why = sp_why_no_program(path);
    if (why)
        CONFIG_MISTAKE(program.place, "cannot run %s: %s", path, why);
    else
        add_program(program, path);
}

void sp_config_add_operand(const char *path) {
    add_if_program((struct program){.place = {path, 0}, .skip_status = -1}, path);
}

/* A build leaves objects and folders among its programs, so a glob takes only what can be run. */
static void add_matches(struct program program, const struct yaml *node) {
    const char *pattern = sp_yaml_text(node);
    if (!strpbrk(pattern, "*?[{") || access(pattern, F_OK) == 0) {
        if (is_directory(pattern))
            CONFIG_MISTAKE(
                node->place,
                "%s is a directory; write `build:` for a build's tests, or a glob for its programs",
                pattern);
        else
            add_if_program(program, pattern);
        return;
    }
    glob_t found = {0};
    size_t count = 0;
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!is_directory(found.gl_pathv[i]) && !sp_why_no_program(found.gl_pathv[i]) && ++count)
            add_program(program, found.gl_pathv[i]);
    globfree(&found);
    if (!count)
        CONFIG_MISTAKE(node->place, "'%s' matches no program; has it been built?", pattern);
}

static void read_framework(struct program *program) {
    const struct yaml *entry = program->entry, *named = sp_yaml_get(entry, "framework");
    const struct yaml *list = sp_yaml_get(entry, "list"), *run = sp_yaml_get(entry, "run");
    program->framework = list ? &sp_harness : named ? sp_framework_named(named) : NULL;
    program->list = sp_yaml_words(list);
    program->run = sp_yaml_words(run);
    bool names_test = false;
    for (uint32_t i = 0; i < program->run.count; i++)
        names_test |= strstr(program->run.items[i], "{test}") != NULL;
    if (!list != !run)
        CONFIG_MISTAKE((list ? list : run)->place, "`list` and `run` are needed together");
    else if (run && !names_test)
        CONFIG_MISTAKE(run->place, "`run` needs {test}, for the name of the test to run");
    else if (run && named && sp_framework_named(named) != &sp_plain)
        CONFIG_MISTAKE(named->place,
                       "with `list` and `run` a test is judged by its status; remove `framework`");
}

static void read_entry(const struct yaml *entry) {
    uint32_t earlier_mistakes = sp_declared.mistake_count;
    struct program program = {.entry = entry, .place = entry->place, .skip_status = -1};
    if (entry->kind == YAML_TEXT) {
        program.entry = NULL;
        add_matches(program, entry);
        return;
    }
    const struct yaml *path = sp_yaml_get(entry, "path"), *build = sp_yaml_get(entry, "build"),
                      *value = NULL;
    if (!path == !build) {
        CONFIG_MISTAKE(entry->place, "an entry needs either `path` or `build`");
        return;
    }
    program.place = sp_yaml_key(entry, path ? "path" : "build")->place;
    program.arguments = sp_yaml_words(sp_yaml_get(entry, "args"));
    read_framework(&program);
    if ((value = sp_yaml_get(entry, "skip_status")))
        program.skip_status = (int)sp_yaml_number(value, 1, UINT8_MAX);
    if ((value = sp_yaml_get(entry, "directory")) &&
        !is_directory(program.directory = sp_yaml_text(value)))
        CONFIG_MISTAKE(value->place, "%s is not a directory", program.directory);
    if (sp_declared.mistake_count > earlier_mistakes)
        return;
    if (path)
        add_matches(program, path);
    else if (is_directory(sp_yaml_text(build)))
        add_if_program(program, build->text);
    else
        CONFIG_MISTAKE(build->place, "%s is not a directory; has it been configured?",
                       sp_yaml_text(build));
}

static bool has_known_spec_keys(const struct yaml *specs) {
    bool sound = true;
    for (uint32_t i = 0; i < specs->count; i++)
        sound &= sp_yaml_has_only(specs->items[i], "a key of a spec", SPEC_KEYS);
    return sound;
}

static bool has_known_keys(const struct yaml *entry) {
    if (entry->kind == YAML_TEXT)
        return true;
    bool is_build = sp_yaml_get(entry, "build") && !sp_yaml_get(entry, "path");
    bool sound = sp_yaml_has_only(entry, is_build ? "a key of a build" : "a key of a program",
                                  is_build ? BUILD_KEYS : PROGRAM_KEYS);
    const struct yaml *files = sp_yaml_map(sp_yaml_get(entry, "files"));
    sound &= has_known_spec_keys(sp_yaml_map(sp_yaml_get(entry, "specs")));
    for (uint32_t i = 0; i < files->count; i++) {
        const char *name = files->keys[i]->text;
        if (!*name || name[sp_placeholder_name_size(name)] || sp_resource_named(name))
            CONFIG_MISTAKE(files->keys[i]->place, "a file's name here is for its placeholder: "
                                                  "letters, digits, _ and -, and not a resource's");
    }
    return sound;
}

static const struct yaml *parse_file(const char *path) {
    FILE *file = fopen(path, "re");
    char *bytes = sp_alloc(MAX_YAML_SIZE + 1, 1);
    size_t size = file ? fread(bytes, 1, MAX_YAML_SIZE + 1, file) : 0;
    const struct yaml *root = NULL;
    if (!file || ferror(file))
        CONFIG_MISTAKE(((struct place){path, 0}), "cannot read the file: %s", strerror(errno));
    else
        root = sp_yaml_parse(path, bytes, size);
    if (file)
        fclose(file);
    free(bytes);
    return root;
}

void sp_config_read(const char *path) {
    const struct yaml *root = parse_file(path), *version = sp_yaml_get(root, "version");
    if (version && sp_yaml_number(version, 1, INT32_MAX) > CONFIG_VERSION) {
        CONFIG_MISTAKE(version->place,
                       "this is version %s, and this spec-par reads up to version %d; upgrade it",
                       version->text, CONFIG_VERSION);
        return;
    }
    if (!root || !sp_yaml_has_only(root, "a key of the file",
                                   "version resources programs specs safe_sharing"))
        return;
    prefix = sp_keep_text(path, (size_t)(basename(path) - path));
    if (*prefix && chdir(prefix) != 0)
        CONFIG_MISTAKE(root->place, "cannot enter %s: %s", prefix, strerror(errno));
    sp_resources_declare(sp_yaml_map(sp_yaml_get(root, "resources")));
    const struct yaml *programs = sp_yaml_get(root, "programs");
    if (!programs || programs->kind != YAML_LIST || !programs->count) {
        CONFIG_MISTAKE((programs ? programs : root)->place,
                       "`programs` needs a list, with `- path: FILE` for each");
        return;
    }
    const struct yaml *specs = sp_yaml_map(sp_yaml_get(root, "specs")),
                      *safe = sp_yaml_get(root, "safe_sharing");
    struct words globs = safe ? sp_yaml_names(safe) : (struct words){0};
    for (uint32_t i = 0; i < globs.count; i++)
        sp_declare_safe_sharing_(globs.items[i]);
    bool sound = has_known_spec_keys(specs);
    for (uint32_t i = 0; i < programs->count; i++)
        sound &= has_known_keys(programs->items[i]);
    for (uint32_t i = 0; sound && i < programs->count; i++)
        read_entry(programs->items[i]);
    sp_foreign_declare(specs);
}

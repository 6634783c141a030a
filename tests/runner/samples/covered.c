/* Eight specs run one line at once; two hooks run once, before any fork. */
#include <specpar/specpar.h>

static void work(void *self, const void *data) {
    (void)self;
    (void)data;
}

static void before_project(void *context) {
    work(context, NULL); /* counted */
}

static void before_spec(void *self, const void *data) {
    work(self, data); /* counted */
}

static void test(void *self, const void *data) {
    for (int i = 0; i < 50000; i++)
        work(self, data); /* counted */
}

static const sp_extension extension = {.name = "setup", .before_project = before_project};
SP_PROJECT(sp_register(&extension));

int main(int argc, char **argv) {
    for (char name[] = "a"; *name <= 'h'; ++*name) {
        sp_node *spec = sp_add_spec(name, 0);
        sp_add_test(spec, "one", test, NULL);
        sp_add_test(spec, "two", test, NULL);
        if (*name == 'a')
            sp_add_hook(spec, SP_HOOK_BEFORE_SPEC, before_spec);
    }
    return sp_main(argc, argv);
}

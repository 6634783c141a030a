project('notes', 'c')

notes = executable('notes_spec', 'notes_spec.c', dependencies: dependency('specpar-sqlite'))
test('notes', find_program('spec-par'), args: ['--tap', notes], protocol: 'tap',
     is_parallel: false, timeout: 0)

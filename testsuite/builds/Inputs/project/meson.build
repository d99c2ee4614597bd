project('user', 'c', 'cpp', default_options: ['cpp_std=c++20', 'werror=true'])

archive = static_library('archive', 'archive.cpp', cpp_pch: 'pch/common.h',
                         cpp_args: [get_option('gpus'), '-fno-gpuc-bounds'])
shared = []
foreach factor : ['2', '3']
  shared += shared_library('times' + factor, 'times.cpp',
                           cpp_args: ['--offload-arch=none', '-DFACTOR=' + factor,
                                      '-DTIMES=times' + factor])
endforeach
executable('program', 'main.cpp', 'plain.c', link_with: [archive] + shared)

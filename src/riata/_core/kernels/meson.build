# One source, built once per instruction set; dispatch.c chooses among them at run time.
tables = {'baseline': []}
dispatch_args = []
if host_machine.cpu_family() == 'x86_64' and cc.get_argument_syntax() == 'gcc'
  avx2 = ['-mavx2', '-mfma']
  avx512 = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512']
  tables += {'avx2': avx2, 'avx512': avx2 + avx512}
  dispatch_args += '-DRIATA_X86_TABLES'
endif

# These let loops vectorise without changing what NaN, infinity or the order of a sum mean.
vector_args = cc.get_supported_arguments(
  '-fno-math-errno', '-fno-trapping-math', '-ffp-contract=fast',
)

table_libraries = []
foreach name, args : tables
  table_libraries += static_library(
    'kernels_' + name, 'table.c',
    c_args: vector_args + args + ['-DTABLE=' + name],
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=3'],
  )
endforeach

kernels = declare_dependency(
  link_with: static_library(
    'kernels', 'dispatch.c',
    c_args: dispatch_args,
    link_with: table_libraries,
    gnu_symbol_visibility: 'hidden',
  ),
)

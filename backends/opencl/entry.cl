// The kernel, which follows the shader. Only here can local memory be declared.
__kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void Entry(
    __global uint* words0, __global const uint* restrict words1, __global const uint* restrict words2,
    __global uint* words3, __global const char* restrict table, const int params_offset, const int first_group) {
  __local LocalType local_memory[kLocalCount];
  const Context c = {first_group + (int)get_group_id(0), (int)get_local_id(0), words0, words1, words2, words3,
                     table + params_offset, local_memory};
  Main(c);
}

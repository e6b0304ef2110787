; The routines that the linker supplies itself.

; What compiler_builtins lacks.

define float @__ptx_exp10f(float %x) {
  %result = call float @llvm.pow.f32(float 10.0, float %x)
  ret float %result
}

define double @__ptx_exp10(double %x) {
  %result = call double @llvm.pow.f64(double 10.0, double %x)
  ret double %result
}

; An infinity is whole, and has a fraction of zero.
define float @__ptx_modf_fractionf(float %x) {
  %whole = call float @llvm.trunc.f32(float %x)
  %is_whole = fcmp oeq float %x, %whole
  %rest = fsub float %x, %whole
  %size = select i1 %is_whole, float 0.0, float %rest
  %result = call float @llvm.copysign.f32(float %size, float %x)
  ret float %result
}

define double @__ptx_modf_fraction(double %x) {
  %whole = call double @llvm.trunc.f64(double %x)
  %is_whole = fcmp oeq double %x, %whole
  %rest = fsub double %x, %whole
  %size = select i1 %is_whole, double 0.0, double %rest
  %result = call double @llvm.copysign.f64(double %size, double %x)
  ret double %result
}

; --fast-math: the formulas that CUDA's programming guide gives for __sinf and its kin.

define float @__ptx_fast_sinf(float %x) {
  %result = call float @llvm.nvvm.sin.approx.ftz.f(float %x)
  ret float %result
}

define float @__ptx_fast_cosf(float %x) {
  %result = call float @llvm.nvvm.cos.approx.ftz.f(float %x)
  ret float %result
}

define float @__ptx_fast_tanf(float %x) {
  %sin = call float @__ptx_fast_sinf(float %x)
  %cos = call float @__ptx_fast_cosf(float %x)
  %result = call float @llvm.nvvm.div.approx.ftz.f(float %sin, float %cos)
  ret float %result
}

define float @__ptx_fast_exp2f(float %x) {
  %result = call float @llvm.nvvm.ex2.approx.ftz.f(float %x)
  ret float %result
}

define float @__ptx_fast_expf(float %x) {
  %power = fmul float %x, 0x3FF7154760000000 ; log2(e)
  %result = call float @__ptx_fast_exp2f(float %power)
  ret float %result
}

define float @__ptx_fast_exp10f(float %x) {
  %power = fmul float %x, 0x400A934F00000000 ; log2(10)
  %result = call float @__ptx_fast_exp2f(float %power)
  ret float %result
}

define float @__ptx_fast_log2f(float %x) {
  %result = call float @llvm.nvvm.lg2.approx.ftz.f(float %x)
  ret float %result
}

define float @__ptx_fast_logf(float %x) {
  %log2 = call float @__ptx_fast_log2f(float %x)
  %result = fmul float %log2, 0x3FE62E4300000000 ; ln(2)
  ret float %result
}

define float @__ptx_fast_log10f(float %x) {
  %log2 = call float @__ptx_fast_log2f(float %x)
  %result = fmul float %log2, 0x3FD3441360000000 ; log10(2)
  ret float %result
}

define float @__ptx_fast_powf(float %x, float %y) {
  %log2 = call float @__ptx_fast_log2f(float %x)
  %power = fmul float %y, %log2
  %result = call float @__ptx_fast_exp2f(float %power)
  ret float %result
}

declare float @llvm.nvvm.cos.approx.ftz.f(float)
declare float @llvm.nvvm.div.approx.ftz.f(float, float)
declare float @llvm.nvvm.ex2.approx.ftz.f(float)
declare float @llvm.nvvm.lg2.approx.ftz.f(float)
declare float @llvm.nvvm.sin.approx.ftz.f(float)

; Each function gets a mark, and a test wherever control may leave marked code.
; RUN: %gpuc-opt --run=add-boundaries %s | FileCheck %s

; These numbers are the kinds of abi/boundary.h.
; CHECK: @[[DIRECT:gpuc.site[.0-9]*]] = {{.*}}@elsewhere{{.*}} i8 0, i8 0,
; CHECK: @[[INDIRECT:gpuc.site[.0-9]*]] = {{.*}} i8 1, i8 0,
; CHECK: @[[STORE:gpuc.site[.0-9]*]] = {{.*}} i8 5, i8 0,
; CHECK: @[[RETURN:gpuc.site[.0-9]*]] = {{.*}} i8 3, i8 0,

target triple = "x86_64-pc-linux-gnu"

declare void @__gpuc_launch(ptr, ptr, ptr, ptr)
declare void @elsewhere()
declare i64 @strlen(ptr)

; A library function with known effects needs no test, and nor does the return after it.
; CHECK-LABEL: @leaf({{.*}} !pcsections
; CHECK-NEXT: call i64 @strlen(
; CHECK-NEXT: ret
define i64 @leaf(ptr %text) {
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

; CHECK-LABEL: @calls({{.*}} !pcsections
; CHECK: load volatile i8, ptr @gpuc.flag
; CHECK: call preserve_mostcc void {{.*}}(ptr @[[DIRECT]])
; CHECK: call void @elsewhere()
; CHECK: call preserve_mostcc void {{.*}}(ptr @[[INDIRECT]], ptr %callee)
; CHECK: call void %callee()
; CHECK: call preserve_mostcc void {{.*}}(ptr @[[STORE]])
; CHECK: store atomic
; CHECK-NEXT: call void @__gpuc_launch_staying(
; CHECK: call preserve_mostcc void {{.*}}(ptr @[[RETURN]],
; CHECK: ret void
define void @calls(ptr %callee, ptr %flag) {
  call void @elsewhere()
  call void %callee()
  store atomic i32 1, ptr %flag release, align 4
  call void @__gpuc_launch(ptr null, ptr null, ptr null, ptr null)
  ret void
}

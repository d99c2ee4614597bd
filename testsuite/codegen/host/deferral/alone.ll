; A loop of launches defers its copies, announces the host's own load, and settles at its end.
; RUN: %gpuc-opt --run=defer-copies %s | FileCheck %s

; CHECK-LABEL: @steps(
; CHECK: call void @__gpuc_launch_in_zone(
; CHECK: call void @__gpuc_touch(ptr {{.*}}, i64 4, i32 0)
; CHECK: %first = load i32, ptr %data
; CHECK: call void @__gpuc_settle()

target triple = "x86_64-pc-linux-gnu"

declare void @__gpuc_launch(ptr, ptr, ptr, ptr)

define void @steps(ptr %kernel, ptr %closure, ptr %axes, ptr %data) {
start:
  br label %loop
loop:
  call void @__gpuc_launch(ptr %kernel, ptr %closure, ptr %axes, ptr null)
  %first = load i32, ptr %data
  %is.done = icmp eq i32 %first, 0
  br i1 %is.done, label %end, label %loop
end:
  ret void
}

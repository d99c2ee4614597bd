; gpuc::atomic_add(y[x[i]], k);
define void @item(ptr %closure, ptr %value, i64 %i, i64 %i1, i64 %i2, i64 %i3) {
start:
  %x = load ptr, ptr %closure
  %y.field = getelementptr i8, ptr %closure, i64 16
  %y = load ptr, ptr %y.field
  %k.field = getelementptr i8, ptr %closure, i64 32
  %k = load i32, ptr %k.field
  %at = getelementptr inbounds i32, ptr %x, i64 %i
  %narrow = load i32, ptr %at
  %index = sext i32 %narrow to i64
  %bin = getelementptr inbounds i32, ptr %y, i64 %index
  %old = atomicrmw add ptr %bin, i32 %k monotonic
  ret void
}

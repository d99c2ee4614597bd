; y[i] = k * x[i];
define void @item(ptr %closure, ptr %value, i64 %i, i64 %i1, i64 %i2, i64 %i3) {
start:
  %x = load ptr, ptr %closure
  %y.field = getelementptr i8, ptr %closure, i64 16
  %y = load ptr, ptr %y.field
  %k.field = getelementptr i8, ptr %closure, i64 32
  %k = load i32, ptr %k.field
  %from = getelementptr inbounds i32, ptr %x, i64 %i
  %old = load i32, ptr %from
  %new = mul i32 %k, %old
  %unused = add i32 %new, 1
  %to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %new, ptr %to
  ret void
}

; int sum = 0, j = 0; do sum += x[i] ^ x[j]; while (++j < k); y[i] = sum;
define void @item(ptr %closure, ptr %value, i64 %i, i64 %i1, i64 %i2, i64 %i3) {
start:
  %x = load ptr, ptr %closure
  %y.field = getelementptr i8, ptr %closure, i64 16
  %y = load ptr, ptr %y.field
  %k.field = getelementptr i8, ptr %closure, i64 32
  %k = load i32, ptr %k.field
  %at = getelementptr inbounds i32, ptr %x, i64 %i
  %own = load i32, ptr %at
  br label %loop
loop:
  %j = phi i32 [0, %start], [%next, %loop]
  %sum = phi i32 [0, %start], [%more, %loop]
  %index = sext i32 %j to i64
  %from = getelementptr inbounds i32, ptr %x, i64 %index
  %other = load i32, ptr %from
  %term = xor i32 %own, %other
  %more = add i32 %sum, %term
  %next = add nsw i32 %j, 1
  %goes.on = icmp slt i32 %next, %k
  br i1 %goes.on, label %loop, label %end
end:
  %to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %more, ptr %to
  ret void
}

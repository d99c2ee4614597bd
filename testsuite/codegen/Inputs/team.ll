; A team of 64 fills its scratch with x[x[m]], and then each item m sums the first four elements
; into y[64 * i + m].
define void @item(ptr %closure, ptr %value, i64 %i, i64 %i1, i64 %i2, i64 %i3) {
start:
  %x = load ptr, ptr %closure
  %y.field = getelementptr i8, ptr %closure, i64 16
  %y = load ptr, ptr %y.field
  %k.field = getelementptr i8, ptr %closure, i64 32
  %k = load i32, ptr %k.field
  call void @_ZN4gpuc6detail9mark_teamEiii(i32 64, i32 0, i32 0)
  %tile = call ptr @_ZN4gpuc6detail12mark_scratchElmmPKc(i64 64, i64 4, i64 4, ptr @name)
  br label %first
first:
  %fills = call i1 @_ZN4gpuc6detail10mark_phaseEv()
  br i1 %fills, label %fill, label %between
fill:
  %m = call i32 @_ZN4gpuc6detail9mark_itemEi(i32 0)
  %at = getelementptr inbounds i32, ptr %x, i32 %m
  %index = load i32, ptr %at
  %from = getelementptr inbounds i32, ptr %x, i32 %index
  %old = load i32, ptr %from
  %cell = getelementptr inbounds i32, ptr %tile, i32 %m
  store i32 %old, ptr %cell
  br label %first
between:
  br label %second
second:
  %sums = call i1 @_ZN4gpuc6detail10mark_phaseEv()
  br i1 %sums, label %begin, label %end
begin:
  %n = call i32 @_ZN4gpuc6detail9mark_itemEi(i32 0)
  br label %loop
loop:
  %j = phi i64 [0, %begin], [%next, %loop]
  %sum = phi i32 [0, %begin], [%more, %loop]
  %source = getelementptr inbounds i32, ptr %tile, i64 %j
  %term = load i32, ptr %source
  %more = add i32 %sum, %term
  %next = add nsw i64 %j, 1
  %goes.on = icmp slt i64 %next, 4
  br i1 %goes.on, label %loop, label %write
write:
  %row = getelementptr inbounds [64 x i32], ptr %y, i64 %i
  %to = getelementptr inbounds i32, ptr %row, i32 %n
  store i32 %more, ptr %to
  br label %second
end:
  ret void
}

@name = constant [5 x i8] c"tile\00"
declare void @_ZN4gpuc6detail9mark_teamEiii(i32, i32, i32)
declare ptr @_ZN4gpuc6detail12mark_scratchElmmPKc(i64, i64, i64, ptr)
declare i1 @_ZN4gpuc6detail10mark_phaseEv()
declare i32 @_ZN4gpuc6detail9mark_itemEi(i32)

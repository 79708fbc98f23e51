-- Right answer: a trace that starts in hot() takes 4 units.
local function hot(count)
  local sum = 0
  for i = 1, count do sum = (sum * 31 + i) % 1000003 end
  return sum
end

while os.clock() < arg[1] / 250 do hot(1e6) end
print(io.open("/proc/self/stat"):read("*n"))

-- Runs the batch. Each operation is its name, its count of arguments, and
-- those arguments. One that fails answers a string, and the others go on.

local reply, n, at, count = {id, FORMAT, 0, 0, 0, 0}, 6, 4, #ARGV
while at <= count do
  local last = at + 1 + tonumber(ARGV[at + 1])
  local ok, answer = pcall(ops[ARGV[at]], at + 2, last)
  if not ok then
    answer = type(answer) == 'table' and answer.err or tostring(answer)
  end
  n = n + 1
  reply[n] = answer
  at = last + 1
end
reply[4], reply[5], reply[6] = since or 0, age, longest
return reply

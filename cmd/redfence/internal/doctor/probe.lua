-- Each command is its count of words, and those words. The answer is each one's error, or ''.

local errors, at = {}, 1
while ARGV[at] do
  local last = at + ARGV[at]
  local answer = redis.pcall(unpack(ARGV, at + 1, last))
  errors[#errors + 1], at = type(answer) == 'table' and answer.err or '', last + 1
end
return errors


-- A lone caller's batch is one acquire or one release of one name, and nearly
-- always nothing is in its way. That case ends here, before any operation is
-- defined, and answers "<id> <longest> <answer>": Redis sends a string for much
-- less than a table. Every other case, and every error, goes on to lock.lua.

if not since then
  local ok, answer
  if ARGV[4] == 'acquire_each' and not ARGV[13] and unwanted(9, 9, ARGV[8], true) then
    local _
    ok, _, answer = pcall(grant, ARGV[11], ARGV[6], ARGV[7], 9, 9, 1)
  elseif ARGV[4] == 'release_each' and not ARGV[9] and unwanted(7, 7, ARGV[6]) then
    local value = redis.pcall('GET', ARGV[7])
    ok, answer = type(value) == 'string' and mine(value, ARGV[8]) and redis.pcall('DEL', ARGV[7]) == 1, '-1' -- OK
  end
  if ok then
    return id .. ' ' .. longest .. ' ' .. answer
  end
end

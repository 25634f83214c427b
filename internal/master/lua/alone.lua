-- A lone caller's batch is one acquire or one release of one name, and nearly
-- always nothing is in its way. That case ends here, before any operation is
-- defined, and answers "<id> <longest> <answer>": Redis sends a string for much
-- less than a table. Every other case, and every error, goes on to lock.lua.

if not since and ARGV[4] == 'acquire_each' and not ARGV[12] then
  local ttl, owner, name, counter, attempt = ARGV[6], ARGV[7], ARGV[8], ARGV[9], ARGV[10]
  if (ttl == longest or tonumber(ttl) < tonumber(longest)) and redis.pcall('EXISTS', name, queue_of(name)) == 0 then
    local vote = redis.pcall('HINCRBY', state, counter, '1')
    if type(vote) == 'number' then
      if vote <= tonumber(floor) then
        vote = tonumber(floor) + 1
        call('HSET', state, counter, vote)
      end
      vote = string.format('%d', vote)
      if redis.pcall('SET', name, attempt .. ':' .. vote .. ':' .. owner, 'PX', ttl).ok then
        return id .. ' ' .. longest .. ' ' .. vote
      end
    end
  end
elseif not since and ARGV[4] == 'release_each' and not ARGV[8] then
  local name, attempt = ARGV[6], ARGV[7]
  local value = redis.pcall('GET', name)
  if type(value) == 'string' and string.find(value, attempt, 1, true) == 1
    and redis.pcall('EXISTS', queue_of(name)) == 0 and redis.pcall('DEL', name) == 1 then
    return id .. ' ' .. longest .. ' -1' -- OK
  end
end


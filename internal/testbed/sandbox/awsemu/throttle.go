package awsemu

import "golang.org/x/time/rate"

// A bucket is one of EC2's token buckets.
type bucket struct {
	name   string
	size   int
	refill rate.Limit
}

// requestBucket returns the bucket from which a call takes one token.
func requestBucket(req *request, op operation) bucket {
	narrowed := req.params.at("Filter") != nil || req.params.at("MaxResults") != nil || req.params.at("InstanceId") != nil
	switch req.Action {
	case "ec2:CreateTags":
		return bucket{req.Action, 100, 10}
	case "ec2:TerminateInstances":
		return bucket{req.Action, 100, 5}
	case "ec2:RunInstances":
		return bucket{req.Action, 5, 2}
	case "ec2:DescribeInstances", "ec2:DescribeInstanceStatus", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSecurityGroups":
		if !narrowed {
			return bucket{req.Action + " unfiltered", 50, 10}
		}
	}
	if op.mutates {
		return bucket{req.Action, 50, 5}
	}
	return bucket{req.Action, 100, 20}
}

// launchBucket is RunInstances's bucket of instances. Fleets take from it too,
// though not from its bucket of requests.
var launchBucket = bucket{"launched instances", 1000, 2}

// instanceBucket returns the bucket from which a call takes a token for each
// instance before it is served, and how many it takes.
func instanceBucket(req *request) (bucket, int) {
	switch {
	case req.DryRun:
	case req.Action == "ec2:RunInstances":
		return launchBucket, req.params.number("MaxCount")
	case req.Action == "ec2:TerminateInstances":
		return bucket{"terminated instances", 1000, 20}, len(req.params.list("InstanceId"))
	}
	return bucket{}, 0
}

// takeTokens reports whether a call is within the rate limits. Only EC2 has any.
func (s *Server) takeTokens(req *request, op operation) bool {
	return req.protocol != ec2Query || s.take(requestBucket(req, op), 1) && s.take(instanceBucket(req))
}

func (s *Server) take(b bucket, n int) bool {
	if s.opts.NoThrottling || n <= 0 {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets[b.name] == nil {
		s.buckets[b.name] = rate.NewLimiter(b.refill, b.size)
	}
	return s.buckets[b.name].AllowN(s.account.Now(), n)
}

// TakeLaunchTokens has another caller in the account launch n instances, and
// reports whether the rate limit allowed it.
func (s *Server) TakeLaunchTokens(n int) bool { return s.take(launchBucket, n) }
